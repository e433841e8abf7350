"""Telling whether a mailbox has, or once had, a message."""

from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from ...engine.parsing.fingerprint import of_repeat, says_nothing_of_when
from ...engine.parsing.message import ParsedEmail
from ...models import DeletedMessage, Email, Mailbox
from .. import rows

_RETRY_WINDOW = timedelta(hours=1)


def fingerprint_of(
    parsed: ParsedEmail, mailbox: Mailbox, is_delivery: bool, repeated_at: str
) -> str:
    first = parsed.fingerprint()
    if not says_nothing_of_when(parsed.headers):
        return first
    if not is_delivery:
        return of_repeat(first, repeated_at) if repeated_at else first
    # Only the clock tells a retry from a repeat. Keyed by the hour, two tries at once collide.
    now = timezone.now()
    hour = int(now.timestamp() // _RETRY_WINDOW.total_seconds())
    earlier, latest = (of_repeat(first, str(number)) for number in (hour - 1, hour))
    copies = mailbox.emails.filter(fingerprint__in=[first, earlier, latest])
    stored_at = dict(copies.values_list("fingerprint", "stored_at"))
    recent = (key for key, then in stored_at.items() if now - then < _RETRY_WINDOW)
    return next(recent, latest if first in stored_at else first)


def stored(mailbox: Mailbox, fingerprints: Sequence[str]) -> dict[str, Email]:
    known = rows.select(Email, "id", mailbox_id=[mailbox.pk], fingerprint=fingerprints)
    return {e.fingerprint: e for e in mailbox.emails.filter(pk__in=known)} if known else {}


def deleted(mailbox: Mailbox, fingerprints: Sequence[str]) -> set[str]:
    """Those that were deleted from the mailbox, and that nobody has brought back since."""
    if not fingerprints:
        return set()
    gone = rows.select(
        DeletedMessage, "fingerprint", mailbox_id=[mailbox.pk], fingerprint=fingerprints
    )
    return set(gone) - stored(mailbox, gone).keys() if gone else set()
