"""What learning does for readers who correct some errors and confirm nothing."""

import argparse
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean

from . import corpus
from .corpus import Sample
from .harness import print_table, start_site

_MESSAGES_A_RUN = 100
_SCORED_SHARE = 0.3
_CATEGORIES = [
    "personal",
    "order-confirmation",
    "shipping",
    "billing",
    "travel",
    "account",
    "newsletter",
    "promotion",
    "notification",
    "spam",
]

# Given a message that has the wrong tag, the label that the reader gives it, if any.
Reader = Callable[[Sample, random.Random], str | None]


def _slips(sample: Sample, chance: random.Random) -> str:
    wrong = [category for category in _CATEGORIES if not sample.accepts(category)]
    return chance.choice(wrong) if chance.random() < 0.1 else sample.category


READERS: dict[str, Reader] = {
    "corrects every error": lambda sample, chance: sample.category,
    "marks only spam": lambda sample, chance: "spam" if sample.category == "spam" else None,
    "corrects a third": lambda sample, chance: sample.category if chance.random() < 1 / 3 else None,
    "corrects every error, one in ten wrongly": _slips,
}


def streams(options: argparse.Namespace) -> None:
    samples = corpus.mixed(options.corpus)
    rows = []
    for name, reader in READERS.items():
        runs = [_read(samples, reader, seed) for seed in options.seeds]
        right, starter, lost, caught, sure, sure_right, held = map(mean, zip(*runs, strict=True))
        rows.append(
            (
                name,
                f"{right:.1%}",
                f"{100 * (right - starter):+.1f}",
                f"{lost:.2%}",
                f"{caught:.1%}",
                f"{sure:.1%}, {sure_right:.1%}",
                f"{held:.0%}",
            )
        )
    print_table(
        f"The last 30% of {len(samples):,} messages, mean of {len(options.seeds)} seeds",
        [
            "reader",
            "good mail right",
            "against the starter",
            "good mail in Spam",
            "spam caught",
            "sure, and right of that",
            "runs held back",
        ],
        rows,
    )


def _read(samples: Sequence[Sample], reader: Reader, seed: int) -> tuple[float, ...]:
    from mailclassifier import api

    from .teaching import new_mailbox, which_right

    chance, mailbox = random.Random(seed), new_mailbox(with_defaults=True)
    tags, runs = [], []
    for count, sample in enumerate(chance.sample(samples, len(samples)), 1):
        email = api.ingest(sample.raw, mailbox)
        tags.append((sample, email.category.slug, email.sure))
        if not sample.accepts(email.category.slug) and (label := reader(sample, chance)):
            api.label(email, label)
        if count % _MESSAGES_A_RUN == 0:
            runs.append(api.train(mailbox).status)
    mailbox.delete()
    scored = tags[-int(len(tags) * _SCORED_SHARE) :]
    good = [(sample, tag) for sample, tag, _ in scored if sample.category != "spam"]
    return (
        mean(sample.accepts(tag) for sample, tag in good),
        mean(which_right([sample for sample, _ in good], None)),
        mean(tag == "spam" for _, tag in good),
        mean(tag == "spam" for sample, tag, _ in scored if sample.category == "spam"),
        mean(sure for *_, sure in scored),
        mean(sample.accepts(tag) for sample, tag, sure in scored if sure),
        runs.count("rejected") / len(runs),
    )


def review(options: argparse.Namespace) -> None:
    """The reader goes once through Needs review, and a run follows every few labels."""
    from mailclassifier import api

    from .teaching import new_mailbox

    rows = []
    for labels_a_run in (1, 5, 10):
        mailbox, runs, given = new_mailbox(with_defaults=True), [], 0
        samples = {api.ingest(s.raw, mailbox).pk: s for s in corpus.modern(options.corpus)}
        unsure = mailbox.emails.filter(sure=False)
        waiting = list(unsure.order_by("pk").values_list("pk", flat=True))
        for pk in waiting:
            if email := unsure.filter(pk=pk).first():
                is_right = samples[pk].accepts(email.category.slug)
                api.label(email, email.category if is_right else samples[pk].category)
                if (given := given + 1) % labels_a_run == 0:
                    runs.append(api.train(mailbox).status)
        runs.append(api.train(mailbox).status)
        held = f"{runs.count('rejected')} of {len(runs)}"
        rows.append((labels_a_run, len(waiting), given, unsure.count(), held))
    header = ["labels a run", "unsure at first", "labels given", "unsure after", "runs held back"]
    print_table("Clearing Needs review", header, rows)


def little_mail(options: argparse.Namespace) -> None:
    """A host stores the spam that it marks, and little or nothing else."""
    from mailclassifier import api

    from .teaching import new_mailbox, store_labelled

    samples = corpus.mixed(options.corpus)
    rows = []
    for stored in (0, 10, 50, 200):
        lost, caught = [], []
        for seed in options.seeds:
            mixed = random.Random(seed).sample(samples, len(samples))
            spam = [sample for sample in mixed if sample.category == "spam"]
            good = [sample for sample in mixed if sample.category != "spam"]
            mailbox = new_mailbox(with_defaults=True)
            store_labelled(mailbox, spam[:200])
            for sample in good[:stored]:
                api.ingest(sample.raw, mailbox)
            api.train(mailbox)
            for shares, unseen in ((lost, good[200:]), (caught, spam[200:])):
                tags = api.classify_many([sample.raw for sample in unseen], mailbox)
                shares.append(mean(tag.category == "spam" for tag in tags))
            mailbox.delete()
        rows.append((stored, f"{mean(lost):.2%}", f"{mean(caught):.1%}"))
    header = ["other mail stored", "good mail in Spam", "spam caught"]
    print_table("200 messages marked as spam", header, rows)


MEASURES = {measure.__name__: measure for measure in (streams, review, little_mail)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    arguments = parser.parse_args()
    start_site()
    for measure in arguments.only:
        MEASURES[measure](arguments)
