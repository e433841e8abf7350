"""How IMAP spells responses, strings and folder names."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from ...models.imap import INBOX

# RFC 3501 allows "[" in an atom, so in a name, keyword or label. IMAPClient's parser takes it for
# the start of a section unless the atom is quoted.
_STRING_OR_ATOM = re.compile(rb'"(?:[^"\\]|\\.)*"|[^ ()"]+')


def responses(records: Iterable[Any]) -> Iterator[tuple[Any, ...]]:
    """Each whole response among imaplib's records, parsed. One that is not valid is empty."""
    from imapclient.exceptions import ProtocolError
    from imapclient.response_parser import parse_response

    pieces: list[Any] = []
    for record in records:
        # A literal comes paired with the text before it, and the response goes on after it.
        if isinstance(record, tuple):
            pieces.append((_with_brackets_quoted(record[0]), record[1]))
            continue
        try:
            yield parse_response([*pieces, _with_brackets_quoted(record)])
        except (ProtocolError, RecursionError):
            yield ()
        pieces = []


def _with_brackets_quoted(line: bytes) -> bytes:
    def mend(token: re.Match[bytes]) -> bytes:
        return quoted(token[0]) if b"[" in token[0] and token[0][:1] != b'"' else token[0]

    return _STRING_OR_ATOM.sub(mend, line) if b"[" in line else line


def quoted(string: bytes) -> bytes:
    return b'"%b"' % string.replace(b"\\", b"\\\\").replace(b'"', b'\\"')


def spelling_of(atom: object) -> bytes:
    """The parser gives an atom as bytes, or as a number or None if it looks like one."""
    return atom if isinstance(atom, bytes) else b"NIL" if atom is None else str(atom).encode()


def text_of(atom: object) -> str:
    return spelling_of(atom).decode(errors="replace").replace("\0", "\ufffd")


def spell(name: str) -> bytes:
    from imapclient import imap_utf7

    return bytes(imap_utf7.encode(name))


def folder_name(atom: object) -> str:
    """The name that this modified UTF-7 stands for. What is not valid as that is read as UTF-8."""
    from imapclient import imap_utf7

    name = text_of(atom)
    with suppress(UnicodeError):
        decoded: str = imap_utf7.decode(spelling_of(atom))
        if b"\0" not in decoded.encode() and spell(decoded) == spelling_of(atom):
            name = decoded
    return INBOX if name.upper() == INBOX else name
