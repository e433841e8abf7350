"""Accuracy with no labels, and tagging speed, beside the peers."""

import argparse
import gc
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from scipy.stats import binomtest

from . import corpus, peers
from .corpus import Sample
from .harness import print_table, seconds, start_site

_ROUNDS = 7
_FIRST_CALL = """
import resource, time, django
django.setup()
from project.settings import BASE_DIR
def megabytes():
    return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize() / 2**20
before, started = megabytes(), time.perf_counter()
from mailclassifier import api
paths = sorted(BASE_DIR.glob("project/demo/*.eml"))
api.classify(paths[0].read_bytes())
elapsed = time.perf_counter() - started
api.classify_many(path.read_bytes() for path in paths)
print(elapsed, megabytes() - before, megabytes())
"""


def share(right: Sequence[bool]) -> str:
    """With its 95% Wilson interval."""
    low, high = binomtest(sum(right), len(right)).proportion_ci(method="wilson")
    return f"{sum(right) / len(right):.1%} ({low:.0%}–{high:.0%})"


def accuracy(samples: list[Sample]) -> None:
    from mailclassifier import api
    from mailclassifier.engine.starter import data

    predictions = api.classify_many(sample.raw for sample in samples)
    results = [(s, p, s.accepts(p.category)) for s, p in zip(samples, predictions, strict=True)]
    examples = list(data.examples())
    textbook = peers.textbook().fit(
        [f"{e.sender} {e.subject} {e.body}" for e in examples], [e.category for e in examples]
    )
    answers = textbook.predict([peers.text_of(sample.raw) for sample in samples])
    groups = {
        "all": [right for _, _, right in results],
        "odd sender groups": [right for s, _, right in results if s.sender_group % 2],
        "even sender groups": [right for s, _, right in results if not s.sender_group % 2],
        "tagged surely": [right for _, p, right in results if p.sure],
        "textbook recipe on the same examples": list(map(Sample.accepts, samples, answers)),
    }
    rows = [(name, len(right), share(right)) for name, right in groups.items()]
    print_table("Accuracy with no labels", ["messages", "count", "right (95% interval)"], rows)

    categories = sorted({sample.category for sample in samples})
    cells = Counter((s.category, s.category if right else p.category) for s, p, right in results)
    rows = [
        (
            category,
            share([right for s, _, right in results if s.category == category]),
            *(cells[category, tag] or "" for tag in categories),
        )
        for category in categories
    ]
    print_table("By category", ["label", "right", *(name[:5] for name in categories)], rows)
    misfiled = [p for s, p, right in results if s.category == "personal" and p.sure and not right]
    print(f"\nPeople's mail surely filed elsewhere: {len(misfiled)}.")


def speed(name: str, raws: list[bytes], bogofilter: peers.Bogofilter, trained: str) -> list[object]:
    """The best of several rounds, taken in turn. A round is two passes, so that one is warm."""
    from mailclassifier import api

    paths = bogofilter.save(raws)
    textbook = peers.textbook().fit(map(peers.text_of, raws[:50]), [0, 1] * 25)

    def cpu(work: Callable[[], object]) -> Callable[[], float]:
        def timer() -> float:
            gc.collect()  # so that none pays for another's garbage
            return seconds(work, time.process_time)

        return timer

    first_sight = cpu(lambda: api.classify_many(raws))()
    timers = [
        cpu(lambda: api.classify_many(raws)),
        cpu(lambda: [api.classify(raw) for raw in raws]),
        cpu(lambda: api.classify_many(raws, trained)),
        lambda: bogofilter.cpu_seconds(paths),
    ]
    rounds = [[min(timer(), timer()) for timer in timers] for _ in range(_ROUNDS)]
    many, single, learnt, bogo = map(min, zip(*rounds, strict=True))
    book = min(cpu(lambda: textbook.predict(list(map(peers.text_of, raws))))() for _ in range(2))
    rates = [
        f"{len(raws) / took:,.0f} ({bogo / took:.2f}x)" for took in (many, first_sight, learnt)
    ]
    return [
        name,
        *rates,
        f"{len(raws) / bogo:,.0f}",
        f"{len(raws) / book:,.0f} ({book / many:.0f}x slower)",
        f"{single / many:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    folder = parser.parse_args().corpus
    start_site()
    from mailclassifier import api
    from mailclassifier.engine.features import extraction

    from .teaching import trained_on

    modern, spam = corpus.modern(folder), corpus.spamassassin(folder)
    accuracy(modern)
    bogofilter = peers.Bogofilter([sample for sample, trains in spam if trains])
    trained = trained_on(modern[::2], with_defaults=True).slug
    # So that at first sight the process has read plenty of mail, but not this mail.
    extraction.shared_reader.clear()
    api.classify_many(sample.raw for position, (sample, _) in enumerate(spam) if position % 10)
    print_table(
        "Messages a second of CPU time (and times bogofilter's)",
        [
            "corpus",
            "warm",
            "first sight",
            "trained, with corrections",
            "bogofilter",
            "textbook recipe",
            "`classify` / batch",
        ],
        [
            speed("modern", [sample.raw for sample in modern], bogofilter, trained),
            speed("SpamAssassin, every tenth", [s.raw for s, _ in spam[::10]], bogofilter, trained),
        ],
    )
    elapsed, added, total = subprocess.check_output([sys.executable, "-c", _FIRST_CALL]).split()
    print(
        f"\nFirst call: {float(elapsed):.2f} s. It adds {float(added):.0f} MB,"
        f" and the whole process then holds {float(total):.0f} MB."
    )


if __name__ == "__main__":
    main()
