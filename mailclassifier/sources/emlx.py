"""Apple Mail's .emlx: a message's length on a line, the message, then a property list.

In Messages/12.partial.emlx some parts are empty. The file of part 2.1 is in Attachments/12/2.1/.
"""

import base64
import email
import posixpath
import re
from collections.abc import Callable, Iterator
from email.message import Message

from ..engine.parsing.limits import MAX_MESSAGE_BYTES, MessageRefused, check_size
from ..engine.parsing.message import one_line, parse
from .flattening import flatten, parts_of

_LENGTH = re.compile(rb"(\d{1,10}) *\r?\n")
_PLIST = re.compile(rb"<\?xml[^>]*>\s*(?:<!DOCTYPE )?<?plist")
_PARTIAL = ".partial.emlx"
_LEFT_OUT = "X-Apple-Content-Length"


def starts(name: str, head: bytes) -> bool:
    return name.lower().endswith(".emlx") and bool(_LENGTH.match(head))


def is_partial(name: str) -> bool:
    return name.lower().endswith(_PARTIAL)


def attachments_of(path: str) -> str:
    """The folder that has the attachments of the partial message at this path."""
    folder, name = posixpath.split(path[: -len(_PARTIAL)])
    return posixpath.normpath(posixpath.join(folder, "..", "Attachments", name))


def unwrap(content: bytes) -> bytes:
    """Raises `MessageRefused`."""
    line, _, rest = content.partition(b"\n")
    length = int(line)
    # The length is stale if the file was edited, or its line ends were changed.
    if not rest.startswith(b"<?xml", length) and _PLIST.match(rest, end := rest.rfind(b"<?xml")):
        length = end
    if len(rest) < min(length, MAX_MESSAGE_BYTES):
        raise MessageRefused("it is cut short")
    return rest[:length]


def complete(raw: bytes, file_of: Callable[[str], bytes | None]) -> tuple[bytes, list[str]]:
    """A partial message with its files put back, and the names of those that were not found.

    `file_of` takes the number of a part. Raises `MessageRefused`.
    """
    # The standard library's parser has no limits of its own.
    parse(raw)
    message, size, missing = email.message_from_bytes(raw), len(raw), []
    for number, part in _left_out(message, ""):
        content = file_of(number)
        if content is None:
            missing.append(one_line(part.get_filename(f"part {number}")))
            continue
        check_size(size := size + len(content))
        del part[_LEFT_OUT], part["Content-Transfer-Encoding"]
        if part.get_content_maintype() != "message":
            part["Content-Transfer-Encoding"] = "base64"
            content = base64.encodebytes(content).replace(b"\n", b"\r\n")
        part.set_payload(content)
    return (flatten(message) if size > len(raw) else raw), missing


def _left_out(message: Message, prefix: str) -> Iterator[tuple[str, Message]]:
    """The empty parts, numbered as in IMAP (RFC 3501, 6.4.5)."""
    is_multipart = message.get_content_maintype() == "multipart"
    for number, part in enumerate(parts_of(message) if is_multipart else [message], 1):
        inner = parts_of(part)
        if _LEFT_OUT in part and not any(_has_text(leaf) for leaf in part.walk()):
            yield f"{prefix}{number}", part
        elif inner:
            is_attached = part.get_content_maintype() == "message"
            yield from _left_out(inner[0] if is_attached else part, f"{prefix}{number}.")


def _has_text(part: Message) -> bool:
    return not part.is_multipart() and bool(str(part.get_payload()).strip())
