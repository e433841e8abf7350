"""Mail that django-mailbox receives."""

import email
import hashlib
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from typing import Any, cast

from django.db.models.signals import pre_save
from django.utils.text import slugify
from django_mailbox.models import Mailbox, Message
from django_mailbox.signals import message_received

from .. import conf
from ..engine.limits import MessageRefused
from ..models import RawMessage
from ..services.ingest import ingest, open_mailbox
from .files import Found
from .flattening import flatten
from .importing import Tally, import_found

logger = logging.getLogger(__name__)

_ORIGINAL = "_mailclassifier_original"
_NOT_ALPHANUMERIC = re.compile(rb"[^0-9A-Za-z]+")


def connect() -> None:
    pre_save.connect(_keep_original, sender=Message)
    message_received.connect(_receive)


def slug_for(mailbox: Mailbox) -> str:
    """The slug of the mailbox that takes the mail of one of django-mailbox's."""
    slug = _slug(mailbox.name)
    # Its names need not differ, and two people's mail must not end up together.
    older = Mailbox.objects.filter(pk__lt=mailbox.pk).values_list("name", flat=True)
    if not slug or slug in map(_slug, older):
        return f"{slug or 'mailbox'}--{mailbox.pk}"
    return slug


def import_stored() -> Tally:
    """Take the mail that django-mailbox already holds. This can be run again at any time."""
    tally = Tally()
    for mailbox in Mailbox.objects.all():
        ours = open_mailbox(slug_for(mailbox))
        originals = RawMessage.objects.filter(email__mailbox=ours).values_list("content", flat=True)
        held = {_what_survives(bytes(raw)) for raw in originals.iterator(chunk_size=20)}
        import_found(_not_held(mailbox, held, tally), ours, tally, _log_refusal)
    return tally


def _not_held(mailbox: Mailbox, held: set[tuple[bytes, bytes]], tally: Tally) -> Iterator[Found]:
    for message in mailbox.messages.filter(outgoing=False).order_by("pk").iterator(chunk_size=20):
        raw = _reread(message)
        if isinstance(raw, bytes):
            headers, text = _what_survives(raw)
            if (headers, text) in held or (headers, b"") in held:
                tally.duplicates += 1
                continue
        yield Found(str(message.pk), (), raw)


def _what_survives(raw: bytes) -> tuple[bytes, bytes]:
    """Hashes of a message's headers and first text that are the same for django-mailbox's copy.

    That copy has another fingerprint: its headers and attached messages are written anew, and some
    attachments may be stripped. Text that does not fit its charset is garbled, so it has no hash.
    """
    message = email.message_from_bytes(raw)
    names = ["message-id", "date", "from", "to", "subject"]
    headers = []
    for name in names if "message-id" in message else [*names, "received"]:
        for value in message.get_all(name, []):
            with suppress(HeaderParseError):
                headers += [word for word, _ in decode_header(value)]
    for part in message.walk():
        if part.get_content_type() in ("text/plain", "text/html"):
            text = cast(bytes, part.get_payload(decode=True))
            try:
                text.decode(part.get_content_charset("ascii"))
            except (LookupError, ValueError):
                return _hash(headers), b""
            return _hash(headers), _hash([text])
    return _hash(headers), _hash([])


def _hash(pieces: list[str | bytes]) -> bytes:
    whole = b"".join(p if isinstance(p, bytes) else p.encode("ascii", "ignore") for p in pieces)
    return hashlib.sha256(_NOT_ALPHANUMERIC.sub(b"", whole)).digest()


def _slug(name: str) -> str:
    return slugify(name)[:80].rstrip("-")


def _reread(message: Message) -> bytes | MessageRefused:
    try:
        return flatten(message.get_email_object())
    except MessageRefused as refusal:
        return refusal
    except OSError as error:
        return MessageRefused(f"one of its files cannot be read: {error.strerror}")


def _keep_original(instance: Message, **kwargs: Any) -> None:
    """Between its first save and its signal, django-mailbox drops text that it cannot decode."""
    is_arriving = instance.pk is None and "_email_object" in vars(instance)
    if is_arriving and conf.settings().DJANGO_MAILBOX:
        with suppress(MessageRefused):
            vars(instance)[_ORIGINAL] = flatten(instance.get_email_object())


def _receive(message: Message, **kwargs: Any) -> None:
    """A database error is let through, so that django-mailbox leaves the mail on its server."""
    if conf.settings().DJANGO_MAILBOX:
        try:
            raw = vars(message).pop(_ORIGINAL, None) or flatten(message.get_email_object())
            ingest(raw, slug_for(message.mailbox))
        except MessageRefused as refusal:
            _log_refusal(str(message.pk), refusal)


def _log_refusal(pk: str, refusal: MessageRefused) -> None:
    logger.warning("Refused django-mailbox's message %s: %s", pk, refusal)
