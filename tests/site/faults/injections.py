"""The faults. Each says whether it struck: a process may finish before it can be killed."""

import itertools
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

from django.utils import timezone
from redis import Redis

from mailclassifier.models import Category, Email, Learner, ModelVersion, RetagJob, TrainingRun
from mailclassifier.models.imap import ImapAccount
from mailclassifier.models.job import resend_time
from mailclassifier.services import releases

from ...servers import is_listening, wait_for
from ..processes import PATIENCE
from ..short_mail import short_message
from . import provider_faults
from .scene import MAILBOXES, ask
from .settings import REPEATED

# Several of ingest's batches, so that there is a middle to be killed in.
_BACKLOG = 600


def start_import(scene):
    return scene.site.start_command("mail_import", scene.files, "--mailbox", MAILBOXES[0])


def kill_importer(scene, random):
    # An import stores its files in order. Were all kept, each run would take longer to get to new
    # ones. A file that went before it was stored counts as lost.
    for path in sorted(scene.files.iterdir())[: -2 * _BACKLOG]:
        path.unlink()
    for raw in scene.backlog("file", _BACKLOG):
        (scene.files / f"{next(scene.numbers):08}.eml").write_bytes(raw)
    return _kill_in_the_middle(scene, random, "file", start_import)


def kill_imap_sync(scene, random):
    if raws := scene.backlog("imap", _BACKLOG):
        with scene.dovecot.client(scene.account.username) as client:
            client.multiappend("INBOX", raws)
    # As if the last sync's lease had run out. No poll is due, so that this one does the work.
    later = timezone.now() + timedelta(days=1)
    ask(
        lambda: ImapAccount.objects.filter(pk=scene.account.pk).update(
            leased_until=None, due_at=later
        )
    )
    return _kill_in_the_middle(
        scene, random, "imap", lambda scene: scene.site.start_command("mail_sync")
    )


def _kill_in_the_middle(scene, random, route, start):
    latest = ask(Email.objects.order_by("-pk").values_list("pk", flat=True).first)
    new = Email.objects.filter(pk__gt=latest, message_id__contains=f"{route}-")
    process = start(scene)
    wait_for(lambda: not process.is_running or ask(new.exists), PATIENCE)
    time.sleep(random.uniform(0, 0.06))
    return process.kill()


def kill_lmtp_server(scene, random):
    """During a burst of mail."""
    server = scene.site.processes["mail_lmtp"]
    raws = [short_message(next(scene.numbers)) for _ in range(30)]
    with ThreadPoolExecutor(3) as senders:
        sent = [senders.submit(scene.deliver, MAILBOXES[1], raw) for raw in raws]
        sent[random.randrange(20)].result()
        time.sleep(random.uniform(0, 0.01))
        struck = server.kill()
        server.start()
        server.wait_until(lambda: is_listening(scene.lmtp_port))
    for delivery in sent:
        delivery.result()
    return struck


def kill_worker(scene, random):
    """While there is mail to re-tag."""
    worker = scene.site.processes["worker"]
    done = worker.output.count(REPEATED)
    worker.wait_until(lambda: worker.output.count(REPEATED) > done)
    change_rule(scene)
    time.sleep(random.uniform(0, 0.4))
    _kill_all_or_a_child(worker, random)
    return ask(RetagJob.objects.exists)


def kill_trainer(scene, random):
    """During a run."""
    trainer = scene.site.processes["trainer"]
    trainer.wait_until(lambda: _is_training() or pass_time())
    time.sleep(random.uniform(0, 2))
    _kill_all_or_a_child(trainer, random)
    struck = _is_training()
    end_leases()
    return struck


def _is_training():
    return ask(Learner.objects.filter(leased_until__gt=timezone.now()).exists)


def _kill_all_or_a_child(worker, random):
    children = [pid for pid in worker.family() if pid != worker.popen.pid]
    if random.random() < 0.5 and children:
        with suppress(ProcessLookupError):
            os.kill(random.choice(children), signal.SIGKILL)
    else:
        assert worker.kill(), "It had already died."
        worker.start()


def stop_redis(scene, random):
    scene.redis.stop()
    time.sleep(random.uniform(0, 1))
    scene.redis.start()
    return True


def flush_redis(scene, random):
    with Redis.from_url(scene.redis.url) as broker:
        return broker.flushall()


def restart_postgresql(scene, random):
    scene.postgres.stop(random.choice(["fast", "immediate"]))
    scene.postgres.start()
    # Otherwise a commit could hardly fall between two restarts.
    time.sleep(1)
    return True


def ingest_from_several_processes(scene, random):
    """The same messages at once, to the LMTP server and the web server's workers."""
    slug, routes = random.choice(MAILBOXES), [scene.deliver, scene.post, scene.post, scene.post]
    with ThreadPoolExecutor(len(routes)) as senders:
        for number in itertools.islice(scene.numbers, 5):
            sent = [senders.submit(route, slug, short_message(number)) for route in routes]
            assert len({answer.result()["id"] for answer in sent[1:]}) == 1
            sent[0].result()
    return True


def corrupt_model(scene, random):
    """A new process must tag with the model before it, and say so."""
    slug, trainer = random.choice(MAILBOXES), scene.site.processes["trainer"]
    # A release in the meantime would hide the damage.
    assert trainer.kill(), "It had already died."
    end_leases()
    versions = ModelVersion.objects.filter(learner__mailbox__slug=slug).exclude(released_at=None)
    kept = ask(lambda: list(versions.order_by("-released_at")[:2]))
    if len(kept) == 2:
        latest, earlier = kept
        damaged = bytes(latest.arrays)[: random.randrange(len(latest.arrays))]
        ask(lambda: versions.filter(pk=latest.pk).update(arrays=damaged))
        (sample := scene.site.folder / "sample.eml").write_bytes(short_message(0))
        command = "mail_classify", sample, "--mailbox", slug
        wait_for(lambda: scene.site.start_command(*command).popen.wait() == 0, PATIENCE)
        ask(releases.replace_unreadable)  # As beat does every hour.
        notes = TrainingRun.objects.filter(summary__startswith=f"{latest} cannot be read")
        assert ask(Learner.objects.filter(released=earlier).exists)
        assert ask(notes.exists)
        assert f"version {latest.pk} is passed over" in scene.site.logs()
    trainer.start()
    if len(kept) < 2:
        trainer.wait_until(lambda: ask(versions.count) > 1 or pass_time())
    return len(kept) == 2


def change_rule(scene):
    """Work for the workers, whose result can be checked."""
    categories = Category.objects.order_by("pk")
    later = categories.filter(pk__gt=scene.rule.category_id)
    scene.rule.category = ask(lambda: later.first() or categories.first())
    ask(scene.rule.save)


def end_leases():
    """As if the time limit had passed for the training runs of dead processes."""
    ask(lambda: Learner.objects.exclude(leased_until=None).update(leased_until=timezone.now()))


def pass_time():
    """End the waits before retries. It makes no work: what has been forgotten stays forgotten."""
    now = timezone.now()
    waiting = Learner.objects.filter(due_at__gt=now).exclude(leased_until__gt=now)
    ask(lambda: waiting.exists() and waiting.update(due_at=now))
    sent_lately = resend_time() - timedelta(seconds=5)
    old = RetagJob.objects.filter(due_at__lt=sent_lately).exclude(leased_until__gt=sent_lately)
    ask(lambda: old.exists() and old.update(due_at=now, leased_until=None))


# Each with its target and its weight. Faults with one target take turns, and the others overlap.
FAULTS = {
    kill_importer: ("importer", 5),
    kill_imap_sync: ("IMAP", 5),
    kill_lmtp_server: ("LMTP", 6),
    kill_worker: ("worker", 4),
    kill_trainer: ("trainer", 2),
    corrupt_model: ("trainer", 1),
    stop_redis: ("Redis", 3),
    flush_redis: ("Redis", 6),
    restart_postgresql: ("PostgreSQL", 3),
    ingest_from_several_processes: ("ingest", 7),
    **{fault: ("provider", weight) for fault, weight in provider_faults.WEIGHTS.items()},
}
