"""Fitted learners as plain arrays. Each turns one sparse row into a log-score for every class."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..features.extraction import Floats

Columns = NDArray[np.intp]
Scores = NDArray[np.float64]

_LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Linear:
    """Naive Bayes, logistic regression or a linear SVM."""

    weights: Floats  # (columns, classes)
    bias: Scores  # (classes,)

    def score(self, columns: Columns, values: Floats) -> Scores:
        scores: Scores = self.bias + values.dot(self.weights.take(columns, 0))
        return scores

    def effects(self, columns: Columns, values: Floats, direction: Scores) -> Scores:
        """How much each value adds to the scores, summed with one weight a class."""
        effects: Scores = values * self.weights[columns].dot(direction)
        return effects


@dataclass(frozen=True)
class Tree:
    """A decision tree. Node 0 is the root, and a leaf has -1 for its children."""

    left: Columns
    right: Columns
    column: Columns
    threshold: Scores
    shares: Floats  # (nodes, classes)

    def score(self, columns: Columns, values: Floats) -> Scores:
        leaf = self._path(columns, values)[-1]
        scores: Scores = np.log(self.shares[leaf].astype(np.float64) + _LEAST_PROBABILITY)
        return scores

    def effects(self, columns: Columns, values: Floats, direction: Scores) -> Scores:
        """How much each value moved the classes' shares on the path from the root."""
        effects = np.zeros(len(columns))
        path = self._path(columns, values)
        for node, child in pairwise(path):
            tested = (columns == self.column[node]) & (values > 0)
            effects[tested] += (self.shares[child] - self.shares[node]).dot(direction)
        return effects

    def _path(self, columns: Columns, values: Floats) -> list[int]:
        row = dict(zip(columns[values > 0].tolist(), values[values > 0].tolist(), strict=True))
        path = [0]
        while self.left.item(node := path[-1]) >= 0:
            goes_left = row.get(self.column.item(node), 0.0) <= self.threshold.item(node)
            path.append((self.left if goes_left else self.right).item(node))
        return path
