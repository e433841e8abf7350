"""A small summary of a message, by which a label finds mail like its own.

It has two parts: the message's weightiest words, and what kind of mail the starter took it for. A
receipt is close to the next receipt in its words. One issue of a newsletter shares few words with
the next, but is of the same kind.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..features.extraction import Features, Field, pack, unpack
from ..features.metadata import AUTO_REPLY
from ..features.tokens import term_id
from ..parsing.message import ParsedEmail
from .model import starter

_SKETCH = np.dtype([("key", "<i8"), ("value", "<f4")])
_SKETCH_WORDS = 96
# Keys below this stand for kinds. No word's key is as small.
_KIND_KEYS = 64
_IS_TEXT = np.isin(np.arange(len(Field)), (Field.SUBJECT, Field.BODY, Field.FILE_NAME))
_AUTO_REPLY_KEY = pack(int(Field.SIGNAL), term_id(AUTO_REPLY), 0)


class Closeness(NamedTuple):
    words: float  # a cosine
    kind: float  # a cosine
    shared: float  # how many words and pairs of words the two have in common


def sketch_of(email: ParsedEmail, features: Features, kinds: Sequence[float] = ()) -> bytes:
    """Two unit vectors in one. `kinds` is the starter's probabilities, if they are at hand."""
    kinds = kinds or starter().predict(features).probabilities
    words = _IS_TEXT.take(unpack(features.keys)[0]).nonzero()[0]
    if len(words) > _SKETCH_WORDS:
        words = words.take((-features.values.take(words)).argsort(kind="stable")[:_SKETCH_WORDS])
        words.sort()
    values = features.values.take(words)
    sketch = np.empty(len(kinds) + len(words), _SKETCH)
    # Mail that can be unsubscribed from is never of one kind with mail that cannot, and nor is an
    # automatic reply with what a person wrote.
    is_automatic = _AUTO_REPLY_KEY in features.keys
    first = len(kinds) * (("list-unsubscribe" in email.headers) + 2 * is_automatic)
    sketch["key"] = np.concatenate([np.arange(len(kinds)) + first, features.keys.take(words)])
    sketch["value"] = np.concatenate([np.sqrt(kinds), values / (values.dot(values) ** 0.5 or 1)])
    return sketch.tobytes()


def compare(sketch: bytes, others: Sequence[bytes]) -> list[Closeness]:
    ours, theirs = np.frombuffer(sketch, _SKETCH), np.frombuffer(b"".join(others), _SKETCH)
    keys = theirs["key"]
    paired = ours.take(ours["key"][:-1].searchsorted(keys))
    is_shared = paired["key"] == keys
    lengths = [len(other) // _SKETCH.itemsize for other in others]
    cell = np.arange(0, 2 * len(others), 2).repeat(lengths) + (keys < _KIND_KEYS)
    sums = np.bincount(cell, paired["value"] * theirs["value"] * is_shared, 2 * len(others))
    counts = np.bincount(cell, is_shared, 2 * len(others))
    return list(map(Closeness, sums[::2].tolist(), sums[1::2].tolist(), counts[::2].tolist()))
