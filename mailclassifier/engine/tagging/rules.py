"""Matching a message against rules. Values are plain text, never patterns."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple
from unicodedata import normalize

from ..parsing.headers import in_unicode
from ..parsing.message import ParsedEmail


class Condition(NamedTuple):
    kind: str  # sender, list, domain, subject, text, attachment or recipient
    value: str

    def normalised(self) -> "Condition":
        value = _folded(self.value)
        if self.kind not in ("subject", "text"):
            value = value.rpartition("<")[2].rstrip(">").lstrip("*@.")
        if self.kind in ("sender", "domain", "list", "recipient"):
            value = _one_spelling(value)
        return Condition(self.kind, value)


class RuleBook:
    """Finds the most specific condition that a message meets, and gives its position."""

    def __init__(self, conditions: Iterable[Condition]) -> None:
        self._positions = {
            condition.normalised(): position for position, condition in enumerate(conditions)
        }
        self._subjects, self._texts, self._recipients = (
            sorted((v for k, v in self._positions if k == kind and v), key=len, reverse=True)
            for kind in ("subject", "text", "recipient")
        )

    def match(self, email: ParsedEmail) -> int | None:
        if not self._positions:
            return None
        met = (Condition(kind, value) for kind, value in self._met_by(email) if value)
        return next((self._positions[found] for found in met if found in self._positions), None)

    def _met_by(self, email: ParsedEmail) -> Iterator[tuple[str, str]]:
        sender = _one_spelling(email.sender)
        yield "sender", sender
        yield "list", _one_spelling(email.list_id)
        domain = sender.rpartition("@")[2]
        while domain:
            yield "domain", domain
            domain = domain.partition(".")[2]
        subject = _folded(email.subject)
        yield from (("subject", text) for text in self._subjects if text in subject)
        if self._texts:
            body = _folded(email.text)
            yield from (("text", text) for text in self._texts if text in subject or text in body)
        for file in email.attachments:
            yield "attachment", file.content_type
            if "." in file.filename:
                yield "attachment", file.filename.rpartition(".")[2].casefold()
        if self._recipients:
            yield from (("recipient", _one_spelling(address)) for address in email.recipients)


def _folded(text: str) -> str:
    """The same in any case, however its lines are broken and its accents are encoded."""
    return normalize("NFC", " ".join(text.casefold().split()))


def _one_spelling(address: str) -> str:
    """An international domain is the same whether it is written in Unicode or with xn--."""
    return normalize("NFC", in_unicode(address).casefold())
