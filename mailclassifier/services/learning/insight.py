"""What a model has learnt, in words. These come from people's mail: show them with care."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...engine.features.extraction import Field, name_of, unpack
from ...engine.features.tokens import PLACEHOLDERS
from ...engine.tagging.adapted import AdaptedModel, AnyModel
from ...engine.tagging.model import Model
from ...engine.tagging.reasons import Reason
from ...engine.tagging.scorers import Scores, Tree

# Candidates for each word that is shown: one word may rank in several fields.
_SPARE = 6
_TEXT_FIELDS = Field.SENDER, Field.SUBJECT, Field.BODY, Field.FILE_NAME, Field.WHOLE_TEXT


class Word(NamedTuple):
    text: str
    where: str  # the lower-case name of a `Field`
    strength: float  # 1 for the class's strongest


@dataclass
class Insight:
    # The part of a trained model that holds what it learnt, and the category of each class.
    model: Model
    categories: tuple[str, ...]

    @classmethod
    def of(cls, model: AnyModel) -> "Insight":
        if not isinstance(model, AdaptedModel):
            return cls(model, model.classes)
        if model.decider:
            return cls(model.decider, model.decider.classes)
        return cls(model.learnt, (*model.categories, ""))

    def top_words(self, most: int) -> dict[str, list[Word]]:
        """For each category, the words that speak most for it."""
        field, first, _ = unpack(self.model.vocabulary.keys)
        is_word = np.isin(field, _TEXT_FIELDS) & ~np.isin(first, PLACEHOLDERS)
        found = {}
        for name in filter(None, dict.fromkeys(self.categories)):
            # Of two words that are equally telling, the commoner decides more tags.
            pull = self._pull(np.array(self.categories) == name) * is_word
            pull /= self.model.vocabulary.idf
            words: dict[str, Word] = {}
            for column in np.argsort(-pull)[: most * _SPARE].tolist():
                if pull[column] > 0 and not _is_scrap((word := self._word(column)).text):
                    strength = float(pull[column] / pull.max())
                    words.setdefault(word.text.casefold(), Word(word.text, word.where, strength))
            found[name] = list(words.values())[:most]
        return found

    def question(self, tree: Tree, node: int) -> Reason:
        """The feature that a tree's node asks about."""
        return self._word(int(tree.column[node]))

    def _pull(self, classes: np.ndarray) -> Scores:
        """How much each of the vocabulary's features speaks for these classes."""
        scorer = self.model.scorer
        pull = np.zeros(len(self.model.vocabulary))
        if isinstance(scorer, Tree):
            asking = np.flatnonzero(scorer.left >= 0)
            gains = (scorer.shares[scorer.right[asking]] - scorer.shares[asking]) @ classes
            np.add.at(pull, scorer.column[asking], gains)
        else:
            pull += scorer.weights @ classes
        return pull

    def _word(self, column: int) -> Reason:
        field, text = name_of(int(self.model.vocabulary.keys[column]), self._spellings)
        return Reason(text=text, where=field.name.lower(), weight=0)

    @cached_property
    def _spellings(self) -> dict[int, str]:
        return self.model.spellings()


def _is_scrap(text: str) -> bool:
    """One letter or mark, unless it is in a script where that makes a word."""
    return len(text) == 1 and unicodedata.east_asian_width(text) != "W"
