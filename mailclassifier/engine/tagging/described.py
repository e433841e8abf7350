"""A model made from nothing but its categories' names and descriptions."""

from collections.abc import Sequence

import numpy as np

from ..features.extraction import Floats
from ..features.meaning import WEIGHT, meaning_keys
from ..features.vocabulary import Vocabulary
from .model import Model
from .scorers import Linear

# Logits for a cosine of 1 with a description.
SHARPNESS = 20.0
# Mail that is further than this from its category's description is never sure.
LEAST_COSINE = 0.45


def described(classes: Sequence[str], vectors: Floats, encoder: str) -> Model:
    """`vectors` has a row for each class, from the encoder of that name."""
    keys = meaning_keys(vectors.shape[1])
    return Model(
        classes=tuple(classes),
        vocabulary=Vocabulary(keys, np.ones(len(keys), np.float32)),
        scorer=Linear(vectors.T * np.float32(SHARPNESS / WEIGHT), np.zeros(len(classes))),
        encoder=encoder,
        centres=vectors,
        least_cosine=LEAST_COSINE,
    )
