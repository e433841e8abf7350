"""What a model would do to stored mail that no label is about."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from ..features.extraction import Field
from ..tagging.adapted import AnyModel
from ..tagging.scorers import Scores
from .dataset import Dataset, Example
from .estimators import choose_vocabulary
from .selection import scores_of

_VOCABULARY = 200_000
_LABELS_A_CATEGORY = 500
_CLOSE = 0.15
_FIELDS = Field.SENDER, Field.SUBJECT, Field.BODY, Field.FILE_NAME


class Move(NamedTuple):
    email_id: int
    old: str
    new: str


def unexplained_moves(dataset: Dataset, model: AnyModel, mail: Sequence[Example]) -> list[Move]:
    """The messages that would go to a category in which no label is like them.

    Left out is mail that only returns to the starter's answer, or leaves a category that it had
    no more reason to be in: that is what taking labels back should do.
    """
    answers = [dataset.classes[best] for best in scores_of(model, mail, dataset).argmax(axis=1)]
    moved = [
        (example, new)
        for example, new in zip(mail, answers, strict=True)
        if new not in (example.category, _starters(dataset, example))
    ]
    if not moved:
        return []
    likeness = Likeness(dataset, mail)
    return [
        Move(example.email_id, example.category, new)
        for example, new in moved
        if not likeness.holds(example, new)
        and (
            example.category == _starters(dataset, example)
            or likeness.closest(example, example.category) >= _CLOSE
        )
    ]


def _starters(dataset: Dataset, example: Example) -> str | None:
    return dataset.receivers.get(example.kind) if dataset.receivers else None


class Likeness:
    """Compares untouched mail with labels by the cosine of their words and senders."""

    def __init__(self, dataset: Dataset, mail: Sequence[Example]) -> None:
        labels: dict[str, list[Example]] = defaultdict(list)
        for label in reversed(dataset.labels):
            if len(labels[label.category]) < _LABELS_A_CATEGORY:
                labels[label.category].append(label)
        compared = [*mail, *(label for some in labels.values() for label in some)]
        vocabulary = choose_vocabulary(compared, _VOCABULARY, 1, _FIELDS)
        rows = normalize(vocabulary.matrix([example.features for example in compared]))
        self._rows, self._row_of = rows, {one.email_id: row for row, one in enumerate(mail)}
        categories = np.array([example.category for example in compared])
        is_label = np.arange(len(compared)) >= len(mail)
        self._labels = cache(lambda category: rows[is_label & (categories == category)])
        self._tagged = cache(lambda category: rows[~is_label & (categories == category)])

    def closest(self, example: Example, category: str) -> float:
        return float(self._cosines(example, self._labels(category)).max(initial=0))

    def holds(self, example: Example, category: str) -> bool:
        """Whether it is close to a label, or more like the labels than the mail that it leaves."""
        labels = self._cosines(example, self._labels(category))
        neighbours = self._cosines(example, self._tagged(example.category))
        # It is among its own neighbours, with a cosine of 1.
        usual = (neighbours.sum() - 1) / max(len(neighbours) - 1, 1)
        return len(labels) > 0 and bool(labels.max() >= _CLOSE or labels.mean() > usual)

    def _cosines(self, example: Example, others: sparse.csr_matrix) -> Scores:
        cosines: Scores = others @ self._rows[self._row_of[example.email_id]].toarray()[0]
        return cosines
