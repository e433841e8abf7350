"""Reading addresses, identifiers and dates from the text of headers."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import getaddresses, parsedate_to_datetime

from .limits import MAX_HEADER_CHARS

CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
BRACKETED = re.compile(r"<([^<>\s]+)>")

# The two forms that nearly all senders use. Unlike getaddresses, it allows "Books, Ltd. <a@b>".
_PLAIN_SENDER = re.compile(r'(?:"([^"\\]*)" ?|([^"<>]*))<([^<>\s"]+@[^<>\s]+)>|([\w.+-]+@[\w.-]+)')
_ADDRESS = re.compile(r"(?<![\w.+'-])[\w.+'-]+@[\w.-]*\w")
_NAME_AND_BRACKETS = re.compile(r"([^<>]*)<([^<>]*)>")
_LOCAL = r"\w.+=&#%/~!$*^-"
# A display name may look like an address, so it is matched too, as nothing.
_RECIPIENT = re.compile(
    r"""(?:"[^"]{0,200}"|'[^'\s]{0,200}')\s{0,9}(?=<)"""
    rf"|(?<![{_LOCAL}])([{_LOCAL}]['{_LOCAL}]{{0,200}}+@(?>[\w.-]*\w))(?!\s{{0,9}}<)"
)
_A_LABEL = re.compile(r"(?<![^.@])xn--[a-z0-9-]+(?![^.])")


def one_line(text: str) -> str:
    """Header text that is safe to store and to print: bounded, with no control characters."""
    text = " ".join(text[:MAX_HEADER_CHARS].split())
    return text if text.isprintable() else CONTROLS.sub("", text).strip()


def identifier(header: str) -> str:
    match = BRACKETED.search(header)
    return one_line(match[1] if match else header)


def name_and_address(header: str) -> tuple[str, str]:
    """The address is part of every stored fingerprint: to read it differently, migrate those."""
    # The address comes last, so an overlong name must not push it out.
    header = one_line(header[-MAX_HEADER_CHARS:])
    if match := _PLAIN_SENDER.fullmatch(header):
        return (match[1] or match[2] or "").strip(), (match[3] or match[4]).lower()
    # getaddresses recurses once for each nested comment or group.
    if header.count("(") + header.count(":") < 50:
        for name, address in reversed(getaddresses([header])):
            if "@" in address:
                return name, address.lower()
    if addresses := _ADDRESS.findall(header):
        return "", addresses[-1].lower()
    # In place of an address, Exchange has "/O=FIRM/OU=…", and exports have "MAILER-DAEMON".
    if match := _NAME_AND_BRACKETS.fullmatch(header):
        header = match[1].strip() or match[2]
    return header.strip('"').replace('\\"', '"'), ""


def addresses_in(headers: Iterable[str]) -> list[str]:
    return list(filter(None, _RECIPIENT.findall(", ".join(headers).lower())))


def in_unicode(domain: str) -> str:
    """A lower-case domain or address as people read it: mühle.example for xn--mhle-0ra.example."""
    return _A_LABEL.sub(_decode_label, domain) if "xn--" in domain else domain


def spellings(address: str) -> list[str]:
    """A lower-case address and, if its domain is international, its other spelling."""
    other = in_unicode(address)
    if not address.isascii():
        import idna

        name, at, domain = address.rpartition("@")
        with suppress(UnicodeError):
            other = name + at + idna.encode(domain).decode()
    return [address] if other == address else [address, other]


def _decode_label(label: re.Match[str]) -> str:
    import idna

    try:
        return idna.decode(label[0])
    except UnicodeError:
        return label[0]


def date_in(header: str) -> datetime | None:
    """In UTC, from the form that mail uses or from ISO 8601 with an offset."""
    header = header[:MAX_HEADER_CHARS]
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(header)
        return date.astimezone(UTC) if date.tzinfo else date.replace(tzinfo=UTC)
    with suppress(ValueError, OverflowError):
        date = datetime.fromisoformat(header.strip())
        return date.astimezone(UTC) if date.tzinfo else None
    return None


def first_dated(received: Iterable[str]) -> tuple[str, datetime | None]:
    """The first of these Received headers that says when, and its time."""
    for header in received:
        if date := date_in(header.rpartition(";")[2]):
            return header, date
    return "", None
