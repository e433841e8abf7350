"""The message in which plain text, such as a ticket's, is stored and exported.

A mail program can open it, but it is read back as text alone. Only this exact form is: with any
other header it is ordinary mail, so a sender cannot hide headers or files behind the mark.
"""

import base64
import hashlib
import re
from datetime import UTC, datetime
from email.utils import format_datetime
from typing import NamedTuple

from .headers import one_line
from .limits import MAX_HEADER_CHARS, check_size

MARK = b"X-Mailclassifier-Text: 1"
_ENCODING = (
    b"MIME-Version: 1.0\nContent-Type: text/plain; charset=utf-8\n"
    b"Content-Transfer-Encoding: base64\n\n"
)
_HEAD = (
    MARK + b"\n(?:Message-ID: (<[0-9a-f]{64}@text.invalid>)\n)?(?:Date: (.*?)\n)?"
    b"From: (.*?)\nSubject: (.*?)\n" + _ENCODING
)
# A copy of an export may have Windows' line ends.
_FORM = re.compile(_HEAD.replace(b"\n", b"\r?\n") + rb"([A-Za-z0-9+/=\r\n]*+)")


class StoredText(NamedTuple):
    message_id: str
    date: str
    sender: str
    subject: str
    body: str

    def fingerprint(self) -> str:
        """A key alone says which text this is. Without one, all the rest does."""
        parts = (self.message_id,) if self.message_id else self
        return hashlib.sha256(ascii(("text", *parts)).encode()).hexdigest()


def write(
    subject: str, body: str, sender: str = "", date: datetime | None = None, key: str = ""
) -> bytes:
    """`date` has a time zone. Raises `MessageRefused` if the text is over the limit."""
    check_size(len(body))
    head = "\n"
    if key:
        head += f"Message-ID: <{hashlib.sha256(ascii(key).encode()).hexdigest()}@text.invalid>\n"
    if date:
        head += f"Date: {format_datetime(date.astimezone(UTC))}\n"
    head += f"From: {one_line(sender[-MAX_HEADER_CHARS:])}\nSubject: {one_line(subject)}\n"
    return MARK + head.encode() + _ENCODING + base64.encodebytes(body.encode(errors="replace"))


def read(raw: bytes) -> StoredText | None:
    """None for any message that `write` did not make."""
    check_size(len(raw))
    if not (form := _FORM.fullmatch(raw)):
        return None
    *head, encoded = form.groups(b"")
    try:
        return StoredText._make(part.decode() for part in (*head, base64.b64decode(encoded)))
    except ValueError:
        return None
