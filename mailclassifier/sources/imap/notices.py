"""Exchange answers with a notice of its own in place of a message that it cannot convert."""

import re

from ...engine.parsing.message import parse

REASON = "Exchange sent a notice that retrieval failed, in place of the message."
_SUBJECT = "Retrieval using the IMAP4 protocol failed"
_LIKELY = re.compile(rb'From: "?Microsoft Exchange|Subject: ' + _SUBJECT.encode())
_HEADER_BYTES = 2_000


def is_notice(raw: bytes) -> bool:
    """In any language. Mail about such a notice was delivered, or has a person as its sender."""
    if not _LIKELY.search(raw, 0, _HEADER_BYTES):
        return False
    try:
        email = parse(raw)
    except Exception:  # It goes wrong again in storing the message, which reports it.
        return False
    if email.header("received") or "IMAP4" not in email.subject:
        return False
    sender = email.header("from")
    return "@" not in sender or ("Microsoft Exchange" in sender and _SUBJECT in email.subject)
