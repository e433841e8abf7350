"""Measuring on labelled text that is not stored, such as a table's rows."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ...engine.features.encoder import text_of
from ...engine.features.extraction import extract
from ...engine.features.meaning import with_meaning
from ...engine.features.tokens import TermReader
from ...engine.learning.dataset import Dataset, Example
from ...engine.parsing.message import ParsedEmail
from ...models import Mailbox
from .. import categories
from ..mail import duplicates
from ..mail.reading import batches
from ..tagging import cache, encoding


class Labelled(NamedTuple):
    parsed: ParsedEmail
    category: str  # its name


class Outcome(NamedTuple):
    label: str
    tag: str
    sure: bool


def is_dated(labelled: Sequence[Labelled]) -> bool:
    return all(item.parsed.date for item in labelled)


def dataset_of(labelled: Sequence[Labelled]) -> Dataset:
    """What a new mailbox with only these categories would learn from. Classes are their names."""
    ordered = list(labelled)
    # Undated rows are often sorted by category, and the latest would then be no fair test.
    random.Random(0).shuffle(ordered)
    if is_dated(ordered):
        ordered.sort(key=lambda item: str(item.parsed.date))
    names = {category.casefold(): category for _, category in reversed(labelled)}
    spellings: dict[int, str] = {}
    reader = TermReader(spellings)
    features = [extract(parsed, reader) for parsed, _ in ordered]
    if encoder := encoding.current():
        vectors = encoder.encode([text_of(parsed) for parsed, _ in ordered])
        features = list(map(with_meaning, features, vectors))
    examples = [
        Example(
            features=features[number - 1],
            category=names[category.casefold()],
            sender=parsed.sender,
            email_id=number,
        )
        for number, (parsed, category) in enumerate(ordered, 1)
    ]
    return Dataset(labels=examples, spellings=spellings, encoder=encoder.name if encoder else "")


def outcomes_in(mailbox: Mailbox, labelled: Sequence[Labelled]) -> Counter[Outcome]:
    """How the mailbox would tag them. Any that it has a label for is no test, and is left out."""
    tagger = cache.current(mailbox)
    in_use = list(tagger.categories.values())
    slugs = {
        name: found.slug if (found := categories.matching(name, in_use)) else name
        for name in {item.category for item in labelled}
    }
    outcomes: Counter[Outcome] = Counter()
    for batch in batches(labelled, lambda item: item.parsed.size):
        fingerprints = [item.parsed.fingerprint() for item in batch]
        stored = duplicates.stored(mailbox, fingerprints)
        learnt = {key for key, email in stored.items() if email.decided_by == email.DecidedBy.LABEL}
        for (parsed, name), fingerprint in zip(batch, fingerprints, strict=True):
            if fingerprint not in learnt:
                tag = tagger.tag(parsed)
                outcomes[Outcome(slugs[name], tag.category or "-", tag.sure)] += 1
    return outcomes
