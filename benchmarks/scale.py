"""One mailbox of short messages, measured at one size and again when it has grown (Linux).

Each step is a new process, so its time includes about a second of starting.
"""

import argparse
import shutil
import time
from contextlib import ExitStack
from pathlib import Path

from tests.servers import Postgres, Redis, wait_for
from tests.site.processes import Production
from tests.site.short_mail import category_of, short_message

from .harness import print_table, scratch_folder, seconds, start_site

_SLUG = "large"
_TRAIN = """
from mailclassifier.models import Learner
from mailclassifier.services.learning import training
run = training.train(Learner.objects.exclude(mailbox=None).get())
assert run.version, run.summary
"""
_RETAG = """
from mailclassifier.services.jobs import backfills
from mailclassifier.services.learning import schedule
schedule.retag(None)
backfills.run_all()
"""


def write_mboxes(folder: Path, numbers: range, label_one_in: int) -> None:
    """An inbox, and an mbox of labelled mail for each category."""
    folder.mkdir()
    with ExitStack() as stack:
        files = {}
        for number in numbers:
            name = "Inbox" if number % label_one_in else category_of(number)
            if name not in files:
                files[name] = stack.enter_context((folder / f"{name}.mbox").open("wb"))
            files[name].write(b"From - Thu Jan  1 00:00:00 2026\n%b\n" % short_message(number))


def measure(site: Production, *command: str) -> tuple[float, int]:
    """The seconds and the peak megabytes of a management command."""
    started = time.perf_counter()
    process = site.start("step", "python", "-m", "benchmarks.peak_memory", *command)
    if process.popen.wait():
        raise SystemExit(process.output)
    return time.perf_counter() - started, int(process.output.split()[-1])


def disk_bytes() -> int:
    from django.db import connection

    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT pg_database_size(current_database())"
            if connection.vendor == "postgresql"
            else "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        )
        return cursor.fetchone()[0]


def untag_a_tenth() -> None:
    """So that re-tagging has tags to write, whether or not a model has just been released."""
    from django.db.models import F

    from mailclassifier.models import Email

    unlabelled = Email.objects.exclude(decided_by=Email.DecidedBy.LABEL)
    unlabelled.alias(tenth=F("pk") % 10).filter(tenth=0).update(category=None)


def grow(site: Production, numbers: range, label_one_in: int, empty: int) -> dict[str, float]:
    from django.db.models import Avg

    from mailclassifier.models import Email, Label

    folder, size = site.folder / "mail", numbers.stop
    write_mboxes(folder, numbers, label_one_in)
    importing = measure(
        site, "mail_import", str(folder), "--mailbox", _SLUG, "--labels-from", "folders", "-v0"
    )
    shutil.rmtree(folder)
    if Email.objects.count() != size:
        raise SystemExit(f"Stored {Email.objects.count():,} of {size:,} messages.")
    disk = disk_bytes() - empty
    training = measure(site, "shell", "-c", _TRAIN)
    untag_a_tenth()
    retagging = measure(site, "shell", "-c", _RETAG)
    return {
        "messages": size,
        "labels": Label.objects.count(),
        "ingest, messages a second": len(numbers) / importing[0],
        "ingest, peak MB": importing[1],
        "retrain, seconds": training[0],
        "retrain, peak MB": training[1],
        "re-tag, seconds": retagging[0],
        "re-tag, messages a second": size / retagging[0],
        "re-tag, peak MB": retagging[1],
        "bytes a message, as it arrived": Email.objects.aggregate(size=Avg("size"))["size"],
        "bytes a message, on disk": disk / size,
    }


def retag_with(site: Production, workers: int) -> float:
    """Seconds for real workers, of one process each, to re-tag everything."""
    from celery import current_app

    from mailclassifier.models import Email, RetagJob
    from mailclassifier.services.learning import schedule

    untag_a_tenth()
    current_app.control.purge()
    running = [
        site.start(f"worker{n}", *site.commands["worker"], "--concurrency=1", f"--hostname={n}@%h")
        for n in range(workers)
    ]
    wait_for(lambda: len(current_app.control.ping()) == workers)

    def retag() -> None:
        schedule.retag(None)
        wait_for(lambda: not RetagJob.objects.exists(), seconds=3600)

    taken = seconds(retag)
    for worker in running:
        worker.kill()
    if Email.objects.filter(category=None).exists():
        raise SystemExit("Some mail was not re-tagged.")
    return taken


def figure(value: float) -> str:
    return f"{value:.1f}" if isinstance(value, float) and value < 100 else f"{value:,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[100_000, 1_000_000])
    parser.add_argument("--label-one-in", type=int, default=100, metavar="N")
    parser.add_argument("--sqlite", action="store_true", help="In place of PostgreSQL.")
    options = parser.parse_args()
    small, large = options.sizes
    if not 0 < small < large or options.label_one_in < 2:
        parser.error("Give the smaller size first, and a --label-one-in of 2 or more.")
    with ExitStack() as stack:
        folder, redis = scratch_folder(), stack.enter_context(Redis())
        url = f"sqlite:///{folder}/db" if options.sqlite else stack.enter_context(Postgres()).url
        site = stack.enter_context(Production(folder, url, redis.url))
        start_site(url)
        from celery import current_app
        from django.db import connection

        current_app.conf.update(CELERY_BROKER_URL=redis.url, CELERY_BROKER_TRANSPORT_OPTIONS={})
        empty = disk_bytes()
        first = grow(site, range(small), options.label_one_in, empty)
        taken = {workers: retag_with(site, workers) for workers in (1, 2)}
        print_table(
            f"Celery workers re-tagging {small:,} messages, on {connection.display_name}",
            ["workers", "seconds", "messages a second", "against one"],
            [
                (n, f"{t:.1f}", f"{small / t:,.0f}", f"{taken[1] / t:.2f}x")
                for n, t in taken.items()
            ],
        )
        second = grow(site, range(small, large), options.label_one_in, empty)
        print_table(
            f"One mailbox at two sizes, on {connection.display_name}",
            ["", "smaller", "larger", "ratio"],
            [
                (name, figure(value), figure(second[name]), f"{second[name] / value:.2f}x")
                for name, value in first.items()
            ],
        )


if __name__ == "__main__":
    main()
