"""A message's MIME tree. fast-mail-parser reads it; the standard library reads what that cannot."""

import binascii
import email.policy
import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from email.message import Message
from email.parser import BytesHeaderParser

from fast_mail_parser import DecodeError, ParseError, PyLazyMimePart, parse_email_tree, walk

from . import limits
from .limits import TOO_DEEP, TOO_MANY, MessageRefused
from .mime_cost import BLANK_LINE, check_cost

Part = PyLazyMimePart

_MAIL_HEADERS = frozenset(
    {"from", "to", "cc", "subject", "date", "message-id", "received", "return-path", "delivered-to"}
)
_OTHER_FORMATS = {
    b"%PDF": "it is a PDF",
    b"\xd0\xcf\x11\xe0": "it is an Outlook .msg or another Office file; save it as .eml",
    b"!BDN": "it is an Outlook .pst file; export it as mbox",
    BOM_UTF16_LE: "it is UTF-16 text; save the original message as .eml",
    BOM_UTF16_BE: "it is UTF-16 text; save the original message as .eml",
}
_PREAMBLE = re.compile(b"(?:" + BOM_UTF8 + rb")?\s*(?:From (?! *:)[^\r\n]*[\r\n]+)?")
_BASE64_LABEL = re.compile(rb"(?i)(\ncontent-transfer-encoding:\s*)base64")
# The standard library's header parser is slow on long input.
_REREAD_BYTES = 32 * 1024
_MOST_LABELS = 2 * limits.MAX_PARTS


class MimeTree:
    """The parts of one message, each decoded on demand. Raises `MessageRefused`."""

    __slots__ = ("_undecoded", "damage", "headers", "root", "source")

    def __init__(self, raw: bytes) -> None:
        limits.check_size(len(raw))
        self.source = _without_file_quirks(raw)
        self.damage = ""
        self._undecoded: dict[int, Part] | None = None
        _check_before_parsing(self.source)
        self.root = self._read_root()
        self.headers = headers_of(self.root)
        if _MAIL_HEADERS.isdisjoint(self.headers):
            raise MessageRefused(f"not mail: {_why_not_mail(raw)}")
        if self.root.children:
            _check_shape(self.root)

    def _read_root(self) -> Part:
        try:
            root = parse_email_tree(self.source, mode="lazy")
            if root.children or not root.content_type.startswith("multipart/"):
                return root
        except ParseError as error:
            if "depth" in str(error):
                raise MessageRefused(TOO_DEEP) from error
        self.damage = "Its MIME structure is broken, so it was read as plain text."
        self.source = b"Content-Type: text/plain\n" + self.source
        try:
            return parse_email_tree(self.source, mode="lazy")
        except ParseError as error:
            raise MessageRefused("not mail: its headers cannot be read") from error

    def content(self, part: Part) -> bytes:
        """A part's bytes, with its transfer encoding undone."""
        try:
            return part.content or b""
        except DecodeError:
            self.damage = "One of its parts has faulty base64 and may be incomplete."
            return _decode_faulty_base64(self._encoded_content(part))

    def _encoded_content(self, part: Part) -> bytes:
        # The parser gives out a part's undecoded bytes only when it is not labelled as base64.
        try:
            if self._undecoded is None:
                relabelled = _BASE64_LABEL.sub(rb"\1binary", b"X:\n" + self.source, _MOST_LABELS)
                twins = walk(parse_email_tree(relabelled, mode="lazy"))
                self._undecoded = dict(zip(map(id, walk(self.root)), twins, strict=False))
            return self._undecoded[id(part)].content or b""
        except (ParseError, KeyError):
            return b""

    def header_text(self, name: str) -> str:
        """The first value of a header that people read, with its encoded words decoded."""
        value = self.headers.get(name, ("",))[0]
        if "\ufffd" in value or "=?" in value:
            head = BytesHeaderParser().parsebytes(self.source[:_REREAD_BYTES])
            encoded = next((text for key, text in head.raw_items() if key.lower() == name), "")
            # Some of Python's codecs, such as UTF-7, give surrogates that the library chokes on.
            with suppress(UnicodeError):
                reread = str(email.policy.default.header_fetch_parse("subject", encoded))
                if reread and "\ufffd" not in reread:
                    return reread
        return value


def headers_of(part: Part) -> dict[str, list[str]]:
    """A part's headers by lower-case name."""
    headers = {name.lower(): values for name, values in part.headers.items()}
    if len(headers) < len(part.headers):
        headers = {}
        for name, values in part.headers.items():
            headers.setdefault(name.lower(), []).extend(values)
    return headers


def filename_of(part: Part) -> str:
    if "\ufffd" not in part.filename:
        return part.filename
    whole = Message()
    for name, values in part.headers.items():
        whole[name] = values[0][:_REREAD_BYTES]
    try:
        return whole.get_filename(part.filename)
    except (ValueError, TypeError):
        return part.filename


def _decode_faulty_base64(encoded: bytes) -> bytes:
    # Padding may be missing, and a message that was cut short may end in a part of a byte.
    for end in (None, -1):
        with suppress(binascii.Error):
            return binascii.a2b_base64(encoded.rstrip(b"=\r\n\t ")[:end] + b"==")
    return b""


def _without_file_quirks(raw: bytes) -> bytes:
    """Drop what saving to a file adds: a byte order mark, an mbox separator, CR-only line ends."""
    if preamble := _PREAMBLE.match(raw):
        raw = raw[preamble.end() :]
    first_line = raw[:1000].partition(b"\n")[0]
    if b"\r" in first_line.rstrip(b"\r"):
        return raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return raw


def _check_before_parsing(source: bytes) -> None:
    if len(source) > limits.MAX_HEADER_BYTES and not BLANK_LINE.search(
        source, 0, limits.MAX_HEADER_BYTES
    ):
        raise MessageRefused(f"not mail: {_why_not_mail(source, 'its headers are over 1 MB')}")
    check_cost(source)


def _check_shape(root: Part) -> None:
    level, parts = root.children, 0
    for _ in range(limits.MAX_DEPTH):
        parts += len(level)
        if parts > limits.MAX_PARTS:
            raise MessageRefused(TOO_MANY)
        level = [child for part in level for child in part.children]
        if not level:
            return
    raise MessageRefused(TOO_DEEP)


def _why_not_mail(raw: bytes, otherwise: str = "it starts with no mail header") -> str:
    if not raw.strip():
        return "it is empty"
    return next((why for magic, why in _OTHER_FORMATS.items() if raw.startswith(magic)), otherwise)
