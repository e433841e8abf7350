"""All that the app uses of fast-mail-parser."""

from fast_mail_parser import DecodeError, ParseError, parse_email_tree, walk
from fast_mail_parser import PyLazyMimePart as Part

__all__ = ["DecodeError", "ParseError", "Part", "read_tree", "walk"]


def read_tree(source: bytes) -> Part:
    """Parts are decoded only when asked for. The parser has no limits: see `mime_cost`."""
    return parse_email_tree(source, mode="lazy")
