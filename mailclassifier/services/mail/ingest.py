"""Storing and tagging mail. Every source comes through here."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial
from typing import Any, NamedTuple

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils import timezone

from ...engine.parsing.fingerprint import of_repeat, says_nothing_of_when
from ...engine.parsing.limits import MessageRefused
from ...engine.parsing.message import ParsedEmail, one_line, parse
from ...models import Category, DeletedMessage, Email, Label, Mailbox, RawMessage
from .. import categories, labels, rows, search
from ..tagging import cache, store
from ..tagging.predict import Tagger
from .reading import dkim_policy

_EARLIEST_DATE = datetime(1971, 1, 1, tzinfo=UTC)
_CLOCK_SKEW = timedelta(days=1)
_TRIES = 5
_RETRY_WINDOW = timedelta(hours=1)
# The rough text has a space wherever the HTML had a tag.
_LOOSE_MARK = re.compile(r" (?=[,.)](?: |$))")


class Incoming(NamedTuple):
    raw: bytes
    # Where a person had filed it: a category, or the name of one, which is created if missing.
    # It becomes a label unless the message already has one.
    filed_in: Category | str = ""
    filed_how: Label.Source = Label.Source.FOLDER
    # For sources that are read again and again. Mail that is sent or uploaded anew is stored.
    unless_deleted: bool = False
    # For a message that does not say when it was sent: whether it is being delivered at this
    # moment or, if it is a repeat of one earlier in its file, when the file says that it came.
    is_delivery: bool = False
    repeated_at: str = ""


class DeletedBefore(MessageRefused):
    def __init__(self, fingerprint: str) -> None:
        super().__init__("it was deleted from this mailbox")
        self.fingerprint = fingerprint


class Stored(NamedTuple):
    email: Email
    is_new: bool


class _Arrival(NamedTuple):
    incoming: Incoming
    parsed: ParsedEmail
    fingerprint: str


def open_mailbox(slug: str) -> Mailbox:
    """The mailbox with this slug. A missing one is created, with no members."""
    try:
        Mailbox._meta.get_field("slug").clean(slug, None)
    except ValidationError as error:
        raise ValueError(f"{slug!r} cannot name a mailbox. {' '.join(error.messages)}") from None
    return Mailbox.objects.get_or_create(slug=slug)[0]


def ingest(raw: bytes, mailbox: Mailbox | str, authserv_ids: Iterable[str] | None = None) -> Email:
    [result] = ingest_many([Incoming(raw, is_delivery=True)], mailbox, "received", authserv_ids)
    if isinstance(result, MessageRefused):
        raise result
    return result.email


def ingest_many(
    messages: Sequence[Incoming],
    mailbox: Mailbox | str,
    cause: str,
    authserv_ids: Iterable[str] | None = None,
) -> list[Stored | MessageRefused]:
    """Store a batch in one transaction. The results are in the order of the messages."""
    try:
        tagger = cache.current(mailbox)
    except Mailbox.DoesNotExist:
        if isinstance(mailbox, Mailbox):
            raise
        tagger = cache.current(open_mailbox(mailbox))
    if tagger.mailbox is None:
        raise TypeError("Mail is stored in a mailbox: give a Mailbox or its slug.")
    policy = dkim_policy(tagger.mailbox, authserv_ids)
    read: list[_Arrival | MessageRefused] = []
    for message in messages:
        try:
            parsed = parse(message.raw, policy)
            read.append(_Arrival(message, parsed, _fingerprint(message, parsed, tagger.mailbox)))
        except MessageRefused as refusal:
            read.append(refusal)
    read = _without_deleted(read, tagger.mailbox)
    arrivals = [item for item in read if isinstance(item, _Arrival)]
    for tries_left in reversed(range(_TRIES)):
        try:
            stored = iter(_store(arrivals, tagger.mailbox, tagger, cause))
            break
        except IntegrityError:
            # Another process stored one of these first, or deleted a category.
            if not tries_left:
                raise
            tagger = cache.current(tagger.mailbox)
    return [next(stored) if isinstance(item, _Arrival) else item for item in read]


def _fingerprint(message: Incoming, parsed: ParsedEmail, mailbox: Mailbox) -> str:
    first = parsed.fingerprint()
    if not says_nothing_of_when(parsed.headers):
        return first
    if not message.is_delivery:
        return of_repeat(first, message.repeated_at) if message.repeated_at else first
    # Only the clock tells a retry from a repeat. Keyed by the hour, two tries at once collide.
    now = timezone.now()
    hour = int(now.timestamp() // _RETRY_WINDOW.total_seconds())
    earlier, latest = (of_repeat(first, str(number)) for number in (hour - 1, hour))
    copies = mailbox.emails.filter(fingerprint__in=[first, earlier, latest])
    stored_at = dict(copies.values_list("fingerprint", "stored_at"))
    recent = (key for key, then in stored_at.items() if now - then < _RETRY_WINDOW)
    return next(recent, latest if first in stored_at else first)


def _without_deleted(
    read: list[_Arrival | MessageRefused], mailbox: Mailbox
) -> list[_Arrival | MessageRefused]:
    asked = {
        place: item.fingerprint
        for place, item in enumerate(read)
        if isinstance(item, _Arrival) and item.incoming.unless_deleted
    }
    if not asked:
        return read
    among: dict[str, list[int] | list[str]] = {
        "mailbox_id": [mailbox.pk],
        "fingerprint": list(asked.values()),
    }
    if deleted := set(rows.select(DeletedMessage, "fingerprint", **among)):
        # Someone may have brought it back since.
        deleted -= set(rows.select(Email, "fingerprint", **among))
    return [
        DeletedBefore(asked[place]) if asked.get(place) in deleted else item
        for place, item in enumerate(read)
    ]


def _store(arrivals: list[_Arrival], mailbox: Mailbox, tagger: Tagger, cause: str) -> list[Stored]:
    if not arrivals:
        return []
    fingerprints = [arrival.fingerprint for arrival in arrivals]
    known = rows.select(Email, "id", mailbox_id=[mailbox.pk], fingerprint=fingerprints)
    emails = (
        {email.fingerprint: email for email in mailbox.emails.filter(pk__in=known)} if known else {}
    )
    category_named = lru_cache(None)(partial(categories.named, mailbox))
    results, new, new_labels = [], [], []
    for (raw, filed_in, filed_how, *_), parsed, fingerprint in arrivals:
        is_new = fingerprint not in emails
        if is_new:
            emails[fingerprint] = _describe(parsed, mailbox, fingerprint)
            new.append((emails[fingerprint], parsed, raw))
        email = emails[fingerprint]
        if filed_in and email.decided_by != Email.DecidedBy.LABEL:
            category = category_named(filed_in) if isinstance(filed_in, str) else filed_in
            new_labels.append(labels.draft(email, parsed, category, filed_how))
            if is_new:
                store.set_labelled(email, category)
        elif is_new:
            store.set_predicted(email, tagger.tag(parsed), tagger)
        results.append(Stored(email, is_new))
    # All reading is done: SQLite cannot wait for a lock in a transaction that began by reading.
    with transaction.atomic():
        Email.objects.bulk_create([email for email, _, _ in new])
        rows.insert(RawMessage, ["email_id", "content"], [(email.pk, raw) for email, _, raw in new])
        search.add([(email, parsed) for email, parsed, _ in new])
        store.announce([(email, None) for email, _, _ in new], cause)
        if new_labels:
            labels.save(mailbox, new_labels)
    return results


def _is_possible(date: datetime, now: datetime) -> bool:
    return _EARLIEST_DATE < date < now + _CLOCK_SKEW


def _describe(parsed: ParsedEmail, mailbox: Mailbox, fingerprint: str) -> Email:
    return Email(
        mailbox=mailbox,
        fingerprint=fingerprint,
        message_id=parsed.message_id,
        list_id=parsed.list_id[:254],
        size=parsed.size,
        dkim=parsed.dkim.value,
        dkim_aligned=parsed.dkim_aligned,
        **list_line(parsed, datetime.now(UTC)),
        damage=parsed.damage,
    )


def list_line(parsed: ParsedEmail, now: datetime) -> dict[str, Any]:
    """The fields that the inbox's list shows of a message that is stored at this time."""
    date = parsed.date
    if not (date and _is_possible(date, now)):
        date = parsed.received
    if not (date and _is_possible(date, now)):
        date = now
    return {
        "subject": parsed.subject,
        "sender": parsed.sender[:254],
        "sender_name": parsed.sender_name[:254],
        "snippet": _LOOSE_MARK.sub("", one_line(parsed.body.rough_text.lstrip()))[:200],
        "date": date if settings.USE_TZ else timezone.make_naive(date),
        "attachment_count": len(parsed.attachments),
    }
