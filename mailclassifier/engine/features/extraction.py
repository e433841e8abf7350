"""A `ParsedEmail` to weighted features, by one path for training and for tagging.

A feature is a term, or a pair of neighbouring terms, in one field of the message. Its key packs
the terms' numbers and the field into one integer, so it means the same to every model.
"""

import re
from collections.abc import Mapping
from enum import IntEnum
from functools import cache
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..parsing.message import ParsedEmail
from ..parsing.quoting import split_quotes, unwrap_forward
from .metadata import REPLY, Bins, signals_of
from .style import style_of
from .tokens import TERM_BITS, TERM_BYTES, TermReader, read_chunk, term_id

# Raise this when a feature's key or value changes: models of another version are retrained.
FEATURE_VERSION = 1

Keys = NDArray[np.int64]
Floats = NDArray[np.float32]
_Number = TypeVar("_Number", int, Keys)


class Field(IntEnum):
    SENDER = 0
    SUBJECT = 1
    BODY = 2
    QUOTE = 3
    FILE_NAME = 4
    ORIGIN = 5
    RECIPIENT = 6
    SIGNAL = 7
    WHOLE_TEXT = 8
    STYLE = 9
    MEANING = 10  # not extracted here: see `meaning`

    @classmethod
    def of(cls, key: int) -> "Field":
        return cls(unpack(key)[0])


class Detail(IntEnum):
    """How much of a message is read. Each level adds fields to the one before."""

    STARTER = 0
    ADDRESSES = 1  # its origin and recipients
    FULL = 2  # its whole text and its style


class Features(NamedTuple):
    """Sorted, distinct keys, and each one's term frequency, scaled for its field's length."""

    keys: Keys
    values: Floats


class _Reading(NamedTuple):
    terms: int  # the most that are read
    weight: float
    pairs: bool


_READINGS = {
    Field.SENDER: _Reading(16, 0.7, pairs=False),
    Field.SUBJECT: _Reading(40, 1.0, pairs=True),
    Field.BODY: _Reading(150, 1.4, pairs=True),
    Field.QUOTE: _Reading(30, 0.4, pairs=False),
    Field.FILE_NAME: _Reading(16, 0.5, pairs=True),
    Field.ORIGIN: _Reading(8, 0.7, pairs=False),
    Field.RECIPIENT: _Reading(8, 0.5, pairs=False),
    Field.SIGNAL: _Reading(40, 0.125, pairs=False),
    Field.WHOLE_TEXT: _Reading(800, 3.0, pairs=False),
    Field.STYLE: _Reading(40, 0.25, pairs=False),
}
# A key keeps three bits of its field at the bottom, and the fourth as its sign.
_LOW_FIELD_BITS, _SIGN_BIT = 3, 63
assert max(Field) < 2 << _LOW_FIELD_BITS
_TERM_MASK = (1 << TERM_BITS) - 1
# A word this far into a text counts half: a receipt with an advert in its footer is a receipt.
_HALF_WEIGHT_POSITION = 40
_MAX_TEXT_CHARS, _MAX_WHOLE_TEXT_CHARS = 4_000, 6_000
_SLOT = np.dtype([("field_bits", "<i8"), ("weight", "<f4")], align=True)

_DIGIT = re.compile(r"\d")
_AUDIENCE = Bins("to {} recipient(s)", (1, 2, 4, 10))

shared_reader = TermReader()


def extract(
    email: ParsedEmail, reader: TermReader = shared_reader, detail: Detail = Detail.FULL
) -> Features:
    read = reader.__getitem__
    firsts, seconds, slots = [], [], []
    for field, chunks in _chunks(email, detail):
        limit, _, pairs = _READINGS[field]
        terms = b"".join(map(read, chunks))[: limit * TERM_BYTES]
        firsts.append(terms)
        seconds.append(bytes(len(terms)))
        if pairs:
            firsts.append(terms[:-TERM_BYTES])
            seconds.append(terms[TERM_BYTES:])
        slots.append(_slots(field, len(terms) // TERM_BYTES))
    slot = np.frombuffer(b"".join(slots), _SLOT)
    first, second = np.frombuffer(b"".join(firsts), "<i8"), np.frombuffer(b"".join(seconds), "<i8")
    keys = _term_bits(first, second) | slot["field_bits"]
    order = keys.argsort()
    keys = keys.take(order)
    is_new = np.empty(len(keys), bool)
    is_new[0] = True
    np.not_equal(keys[1:], keys[:-1], is_new[1:])
    starts = is_new.nonzero()[0]
    return Features(keys.take(starts), np.sqrt(np.add.reduceat(slot["weight"].take(order), starts)))


def _chunks(email: ParsedEmail, detail: Detail = Detail.FULL) -> list[tuple[Field, list[str]]]:
    """Each field's text, split at spaces."""
    email = unwrap_forward(email)
    signals = signals_of(email)
    body = email.body
    text, quoted = body.rough_text[:_MAX_TEXT_CHARS], ""
    if REPLY in signals or email.subject[:3].lower() in ("re:", "aw:"):
        text, quoted = split_quotes(body.text[:_MAX_TEXT_CHARS] if body.layout else text)
    if body.layout:
        text = f"{body.layout.picture_text} {text}"
    sender = f"{email.sender_name} {email.sender}".replace("@", " ").replace(".", " ")
    fields = [
        (Field.SENDER, sender.split()),
        (Field.SUBJECT, email.subject.split()),
        (Field.BODY, _first_words(text, Field.BODY)),
        (Field.SIGNAL, signals),
    ]
    if quoted:
        fields.append((Field.QUOTE, _first_words(quoted.replace(">", " "), Field.QUOTE)))
    if email.attachments:
        names = " ".join(file.filename for file in email.attachments)
        fields.append((Field.FILE_NAME, _first_words(names, Field.FILE_NAME)))
    if detail >= Detail.ADDRESSES:
        fields.append((Field.ORIGIN, _origin(email)))
        if recipients := email.recipients:
            named = [f"to {recipient}" for recipient in recipients[:7]]
            fields.append((Field.RECIPIENT, [_AUDIENCE(len(recipients)), *named]))
    if detail >= Detail.FULL:
        whole = f"{sender} {email.subject} {body.rough_text[:_MAX_WHOLE_TEXT_CHARS]}"
        fields.append((Field.WHOLE_TEXT, _first_words(whole, Field.WHOLE_TEXT)))
        fields.append((Field.STYLE, style_of(email)))
    return fields


def _origin(email: ParsedEmail) -> list[str]:
    origin = []
    if email.tree:
        encoding = email.header("content-transfer-encoding")[:20].lower() or "7bit"
        origin += [f"sent as {email.tree.root.content_type[:40]}", f"encoded as {encoding}"]
    if address := email.sender:
        domain = address.rpartition("@")[2]
        origin += [
            f"from {address}",
            f"from {domain}",
            f"from a .{domain.rpartition('.')[2]} address",
        ]
        if not email.sender_name:
            origin.append("from an address with no name")
        if _DIGIT.search(address):
            origin.append("from an address with digits")
        if "list-id" in email.headers:
            origin.append(f"from the list {email.list_id}")
    return origin


def _first_words(text: str, field: Field) -> list[str]:
    limit = _READINGS[field].terms
    return text.split(None, limit)[:limit]


@cache
def _slots(field: Field, terms: int) -> bytes:
    """The field and squared weight of each term, and then each pair, in a field this long."""
    reading = _READINGS[field]
    weights = np.ones(terms)
    if field is Field.BODY:
        weights /= 1 + np.arange(terms) / _HALF_WEIGHT_POSITION
    if field not in (Field.SIGNAL, Field.STYLE):
        # The constant keeps one word in an almost empty field from speaking for a whole text.
        weights /= weights.sum() + min(reading.terms, _READINGS[Field.BODY].terms) / 10
    if reading.pairs:
        weights = np.concatenate([weights, weights[1:]])
    slots = np.zeros(len(weights), _SLOT)
    slots["field_bits"], slots["weight"] = pack(int(field), 0, 0), weights * reading.weight**2
    return slots.tobytes()


def pack(field: int, first: int, second: int) -> int:
    """The key of a term (`second` is 0) or of a pair of terms."""
    high, low = divmod(field, 1 << _LOW_FIELD_BITS)
    return -high << _SIGN_BIT | _term_bits(first, second) | low


def _term_bits(first: _Number, second: _Number) -> _Number:
    return (first << TERM_BITS | second) << _LOW_FIELD_BITS


def unpack(key: _Number) -> tuple[_Number, _Number, _Number]:
    terms = key >> _LOW_FIELD_BITS
    field = key & (1 << _LOW_FIELD_BITS) - 1 | key >> _SIGN_BIT & 1 << _LOW_FIELD_BITS
    return field, terms >> TERM_BITS & _TERM_MASK, terms & _TERM_MASK


def name_of(key: int, spellings: Mapping[int, str]) -> tuple[Field, str]:
    """A feature's field and its words."""
    field, first, second = unpack(key)
    return Field(field), " ".join(spellings[term] for term in (first, second) if term)


def as_written(email: ParsedEmail) -> dict[int, str]:
    """The text behind each of the message's features, as it stands in the message."""
    written: dict[int, str] = {}
    for field, chunks in _chunks(email):
        terms = [
            (term_id(term), text, position)
            for position, chunk in enumerate(chunks)
            for term, text in read_chunk(chunk)
        ]
        for term, text, _ in terms:
            written.setdefault(pack(field, term, 0), text)
        for (first, opening, start), (second, closing, end) in pairwise(terms):
            passage = " ".join(chunks[start : end + 1])
            begins = max(passage.find(opening), 0)
            ends = passage.find(closing, begins + len(opening))
            text = passage[begins : ends + len(closing)] if ends >= 0 else f"{opening} {closing}"
            written.setdefault(pack(field, first, second), text)
    return written
