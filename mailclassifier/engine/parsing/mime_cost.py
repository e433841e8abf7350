"""Refusing, before it runs, a message that would cost the MIME parser too much.

The parser has no limit on parts or headers, overflows the stack on deep nesting, takes quadratic
time over encoded words, and copies an attached message once for each message around it. So a large
message is first split where the parser will split it. What its parts say is never counted.
"""

import re
from collections import Counter
from contextlib import suppress
from email import message_from_string

from . import limits
from .limits import MessageRefused
from .mime_parser import ParseError, read_tree

BLANK_LINE = re.compile(rb"\n\r?\n")

# Nothing this small can be costly, and most mail is this small.
_HARMLESS_BYTES = 200 * 1024
_LABEL = re.compile(rb"(?i)\ncontent-t(?:ype|ransfer-encoding)[ \t]*:.*(?:\n[ \t].*)*+")
_BOUNDARY = re.compile(r"(?i);\s*boundary(\*[\d*]*)?\s*=([^;]*)")


def check_cost(source: bytes) -> None:
    if len(source) > _HARMLESS_BYTES:
        _measure(Counter(), b"\n" + source, 0, len(source) + 1, 0, b"")


def _measure(
    spent: Counter[str], source: bytes, start: int, end: int, depth: int, default: bytes
) -> None:
    """One part, from the line end before its headers, and the parts inside it."""
    blank = BLANK_LINE.search(source, start, end)
    head, body = (source[start : blank.start()], blank.end()) if blank else (source[start:end], end)
    spent[limits.TOO_MANY] += 1
    spent[limits.TOO_MANY_HEADERS] += head.count(b"\n") + head.count(b";")
    spent[limits.TOO_MANY_WORDS] += head.count(b"=?") * len(head)
    spent[limits.TOO_DEEP] = depth
    for cause, most in limits.PARSER_BUDGETS.items():
        if spent[cause] > most:
            raise MessageRefused(cause)
    labels = b"".join(_LABEL.findall(head)) + default + b"\n\n"
    # What the parser cannot read here, it gives up on later too.
    with suppress(ParseError):
        part = read_tree(b"X:" + labels)
        if part.is_message:
            spent[limits.TOO_MANY_COPIES] += end - body
            inner = b"\n" + (
                read_tree(b"Content-Type: a/b" + labels + source[body:end]).content or b""
            )
            _measure(spent, inner, 0, len(inner), depth + 1, b"")
        elif part.content_type.startswith("multipart/"):
            kind = next(v[0] for name, v in part.headers.items() if name.lower() == "content-type")
            is_digest = part.content_type == "multipart/digest"
            default = b"\nContent-Type: message/rfc822" if is_digest else b""
            delimiter = _delimiter(kind, b"X:" + labels)
            found = source.find(delimiter, start, end) if delimiter else -1
            while found >= 0 and (start := source.find(b"\n", found + 1, end)) >= 0:
                found = source.find(delimiter, start, end)
                _measure(spent, source, start, end if found < 0 else found, depth + 1, default)


def _delimiter(content_type: str, head: bytes) -> bytes:
    """What starts each part, if anything does. The parser is asked to confirm it."""
    given = list(_BOUNDARY.finditer(content_type))
    if not given:
        return b""
    boundary = given[-1][2].strip()
    if given[-1][1]:
        pieces = "".join(match[0] for match in given)[: limits.MAX_HEADER_CHARS]
        with suppress(ValueError, TypeError):
            boundary = message_from_string(f"Content-Type: a/b{pieces}").get_boundary("")
    elif len(boundary) > 1 and boundary[0] == boundary[-1] == '"':
        boundary = boundary[1:-1]
    line = b"--" + boundary.encode(errors="replace")
    if not read_tree(head + line + b"\n").children or read_tree(head + line[:-1] + b"\n").children:
        raise MessageRefused("its MIME boundary can be read in more than one way")
    return b"\n" + line
