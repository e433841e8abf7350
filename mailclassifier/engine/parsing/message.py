"""Bytes to `ParsedEmail`."""

from dataclasses import dataclass, field
from datetime import datetime

from . import stored_text
from .body import Body
from .dkim import Dkim, DkimPolicy, assess
from .fingerprint import fingerprint
from .headers import (
    BRACKETED,
    addresses_in,
    date_in,
    first_dated,
    identifier,
    name_and_address,
    one_line,
)
from .limits import MAX_BODY_BYTES, MAX_HEADER_CHARS
from .mime import MimeTree
from .parts import Attachment, read_parts

__all__ = ["Attachment", "ParsedEmail", "from_text", "one_line", "parse"]

OFFLINE = DkimPolicy()


@dataclass(kw_only=True, slots=True)
class ParsedEmail:
    subject: str
    sender: str
    sender_name: str
    size: int
    dkim: Dkim = Dkim.NONE
    dkim_aligned: bool = False
    attachments: tuple[Attachment, ...] = ()
    inline_images: tuple[Attachment, ...] = ()
    body: Body = field(repr=False)
    headers: dict[str, list[str]] = field(default_factory=dict, repr=False)
    tree: MimeTree | None = field(default=None, repr=False, compare=False)
    # The sender and subject before any repair, for the fingerprint.
    _as_sent: tuple[str, str] | None = field(default=None, repr=False, compare=False)
    _stored_text: stored_text.StoredText | None = field(default=None, repr=False, compare=False)

    def header(self, name: str) -> str:
        """The first value of the header with this lower-case name, or an empty string."""
        values = self.headers.get(name)
        return values[0][:MAX_HEADER_CHARS] if values else ""

    @property
    def text(self) -> str:
        """The body as plain text."""
        return self.body.text

    @property
    def date(self) -> datetime | None:
        """When it was sent or, if it does not say so readably, when it was received."""
        return date_in(self.header("date")) or self.received

    @property
    def received(self) -> datetime | None:
        """When the last server that noted a time received it."""
        return first_dated(self.headers.get("received", ()))[1]

    @property
    def recipients(self) -> list[str]:
        return addresses_in([*self.headers.get("to", ()), *self.headers.get("cc", ())])

    @property
    def message_id(self) -> str:
        return identifier(self.header("message-id"))

    @property
    def ancestors(self) -> list[str]:
        """The Message-IDs of earlier messages in the conversation, the one that began it first."""
        return BRACKETED.findall(self.header("references") + self.header("in-reply-to"))

    @property
    def list_id(self) -> str:
        return identifier(self.header("list-id")).lower()

    @property
    def damage(self) -> str:
        """What was wrong with the parts read so far, or an empty string."""
        return self.tree.damage if self.tree else ""

    def fingerprint(self) -> str:
        """Equal for two copies of one message, whatever their line ends or route."""
        if self._stored_text:
            return self._stored_text.fingerprint()
        return fingerprint(self.tree, *self._as_sent or (self.sender, self.subject))


def parse(raw: bytes, policy: DkimPolicy = OFFLINE) -> ParsedEmail:
    """Read a message. Raises `MessageRefused` if it is over a limit or is not mail."""
    if not isinstance(raw, bytes):
        if not isinstance(raw, bytearray | memoryview):
            raise TypeError(f"A raw message is bytes, not {type(raw).__name__}.")
        raw = bytes(raw)
    if raw.startswith(stored_text.MARK) and (text := stored_text.read(raw)):
        return _from_stored_text(text, len(raw))
    tree = MimeTree(raw)
    origin, subject = tree.header_text("from"), tree.header_text("subject")
    sender_name, sender = name_and_address(origin)
    title = one_line(subject)
    as_sent = sender, title
    if (repaired := tree.in_declared_charset(subject)) is not subject:
        title = one_line(repaired)
    if (repaired := tree.in_declared_charset(origin)) is not origin:
        sender_name, sender = name_and_address(repaired)
    # The last part of an Exchange name can hold an @.
    if sender.startswith("/o="):
        sender = ""
    body, attachments, inline_images = read_parts(tree)
    dkim, dkim_aligned = assess(tree.source, tree.headers, sender, policy)
    return ParsedEmail(
        subject=title,
        sender=sender,
        sender_name=sender_name,
        size=len(raw),
        dkim=dkim,
        dkim_aligned=dkim_aligned,
        attachments=attachments,
        inline_images=inline_images,
        body=body,
        headers=tree.headers,
        tree=tree,
        _as_sent=as_sent,
    )


def from_text(subject: str, body: str, sender: str = "") -> ParsedEmail:
    """A message known only by its text. Nothing is assumed about its headers or layout."""
    sender_name, address = name_and_address(sender)
    return ParsedEmail(
        subject=one_line(subject),
        sender=address,
        sender_name=sender_name,
        size=len(body),
        body=Body(body[:MAX_BODY_BYTES], _is_cut=len(body) > MAX_BODY_BYTES),
    )


def _from_stored_text(text: stored_text.StoredText, size: int) -> ParsedEmail:
    email = from_text(text.subject, text.body, text.sender)
    # With no tree, neither of these is a feature.
    known = {"date": text.date, "message-id": text.message_id}
    email.headers = {name: [value] for name, value in known.items() if value}
    email.size, email._stored_text = size, text
    return email
