"""What makes two copies one message.

Fingerprints are stored, and some outlive their mail, so a change to them needs a migration. They
are taken from the message as it was sent, never from what is unwrapped or repaired to show it.
"""

import hashlib
import re
from collections.abc import Mapping, Sequence
from datetime import timedelta

from .headers import addresses_in, date_in, first_dated, identifier
from .limits import MAX_HEADER_CHARS
from .mime import MimeTree
from .mime_parser import walk

_MBOX_QUOTING = re.compile(rb"\n>+From ")
# Each replacement holds about a hundred bytes until the last is made.
_MOST_UNQUOTED = 100_000
_CLOCK_ERROR = timedelta(days=1)


def fingerprint(tree: MimeTree | None, sender: str, subject: str) -> str:
    headers = tree.headers if tree else {}
    message_id = identifier(headers.get("message-id", ("",))[0][:MAX_HEADER_CHARS])
    date = " ".join(headers.get("date", ("",))[0][:MAX_HEADER_CHARS].split())
    digest = hashlib.sha256(repr((message_id, sender, date, subject)).encode())
    if tree:
        if not message_id.strip("<> "):
            digest.update(ascii(_delivery(tree, sender, date)).encode())
        for part in walk(tree.root):
            if not part.children or part.is_message:
                content = tree.parsed_content(part).replace(b"\r", b"").rstrip()
                if b">From " in content:
                    content = _MBOX_QUOTING.sub(b"\nFrom ", b"\n" + content, _MOST_UNQUOTED)[1:]
                digest.update(b"%d:" % len(content))
                digest.update(content)
    return digest.hexdigest()


def says_nothing_of_when(headers: Mapping[str, Sequence[str]]) -> bool:
    """Whether a message that is sent again, on another day, is the same to the byte."""
    return not (
        headers.get("date", ("",))[0].strip()
        or headers.get("message-id", ("",))[0].strip("<> ")
        or first_dated(headers.get("received", ()))[1]
    )


def of_repeat(first: str, occasion: str) -> str:
    """For a later delivery of such a message, from the first one's fingerprint."""
    return hashlib.sha256(f"{first} {occasion}".encode()).hexdigest()


def _delivery(tree: MimeTree, sender: str, date: str) -> tuple[object, ...]:
    """What tells apart messages that have no Message-ID and say the same."""
    people = [
        sorted(addresses_in(values)) or "".join("".join(values).lower().split())
        for values in (tree.headers.get(name, ()) for name in ("to", "cc"))
    ]
    # The lowest Received is the first server's. A retry or another route only adds some above it.
    received = tree.headers.get("received", [""])
    stamp, arrived = first_dated(reversed(received))
    sent = date_in(date)
    if sent and (not arrived or abs(arrived - sent) < _CLOCK_ERROR):
        stamp = ""
    elif not arrived:
        stamp = received[-1]
    return (
        sender or " ".join(tree.headers.get("from", ("",))[0].split()),
        people,
        "".join(stamp.split()),
        [part.filename for part in walk(tree.root) if part.filename],
    )
