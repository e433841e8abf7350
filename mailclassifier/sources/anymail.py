"""Mail from django-anymail's inbound webhooks."""

import email
import io
import logging
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from anymail.signals import inbound
from anymail.webhooks.mailgun import MailgunInboundWebhookView
from django.conf import settings
from django.http import HttpRequest, QueryDict, RawPostDataException
from django.http.multipartparser import MultiPartParser
from django.views import View

from .. import conf
from ..engine.parsing.limits import MessageRefused
from ..services.mail.ingest import ingest
from .flattening import flatten

logger = logging.getLogger(__name__)

_UNDECODED = "\ufffd"


def _decoded(text: str | None, is_base64: object) -> str | bytes | None:
    return b64decode(text) if text and is_base64 else text


def _from_sparkpost(event: Any) -> str | bytes | None:
    content = event["msys"]["relay_message"]["content"]
    return _decoded(content["email_rfc822"], content["email_rfc822_is_base64"])


def _from_form(request: HttpRequest, name: str) -> str | bytes | None:
    """A field holds the message's own bytes, which Django has read as UTF-8 whatever they are."""
    text = request.POST.get(name)
    if text and _UNDECODED in text:
        with suppress(RawPostDataException):
            # Latin-1 gives each byte a character of its own.
            if request.content_type == "multipart/form-data":
                parser = MultiPartParser(request.META, io.BytesIO(request.body), [], "latin-1")
                fields = parser.parse()[0]
            else:
                fields = QueryDict(request.body, encoding="latin-1")
            return fields.get(name, "").encode("latin-1")
    return text


def _from_postmark(event: Any) -> str | bytes | None:
    """JSON cannot carry bytes. Where the original has lost some, Postmark's own text has them."""
    original: str | None = event.get("RawEmail")
    if not original or _UNDECODED not in original:
        return original
    message = email.message_from_string(original)
    bodies = {"text/plain": event.get("TextBody"), "text/html": event.get("HtmlBody")}
    for part in message.walk():
        if part.get_content_disposition() != "attachment":
            body = bodies.pop(part.get_content_type(), None)
            if body and _UNDECODED in part.get_payload():
                del part["Content-Transfer-Encoding"]
                part["Content-Transfer-Encoding"] = "8bit"
                part.set_payload(body)
    return flatten(message)


# The signal carries a parsed message. These providers can put the original in their own event.
_ORIGINALS: dict[str, Callable[[Any], str | bytes | None]] = {
    "Amazon SES": lambda event: _decoded(
        event.get("content"), event["receipt"]["action"].get("encoding") == "BASE64"
    ),
    "MailerSend": lambda event: event["data"]["raw"],
    "Mailgun": lambda request: _from_form(request, "body-mime"),
    "Mandrill": lambda event: event["msg"]["raw_msg"],
    "Postal": lambda event: _decoded(event["message"], event.get("base64")),
    "Postmark": _from_postmark,
    "SendGrid": lambda request: _from_form(request, "email"),
    "SparkPost": _from_sparkpost,
}


def connect() -> None:
    inbound.connect(_receive)
    # This view has the form parsed straight from the socket, and sends no signal before it does.
    MailgunInboundWebhookView.setup = _set_up_keeping_body


def _set_up_keeping_body(view: View, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
    View.setup(view, request, *args, **kwargs)
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    # A post over the limit is either refused or has its attachments as files, and no original.
    with suppress(RawPostDataException, ValueError):
        if limit is None or int(request.headers.get("Content-Length", 0)) <= limit:
            _ = request.body


def _receive(event: Any, esp_name: str, **kwargs: Any) -> None:
    """A database error is let through: the webhook fails, and the provider tries again."""
    slug = conf.settings().ANYMAIL_MAILBOX
    if not slug or event.message is None:
        return
    try:
        ingest(_raw(event, esp_name), slug)
    except MessageRefused as refusal:
        # Raising would have the provider send this message, and its whole batch, for ever.
        logger.warning("Refused event %r from %s: %s", event.event_id, esp_name, refusal)


def _raw(event: Any, esp_name: str) -> bytes:
    find_original = _ORIGINALS.get(esp_name) if event.esp_event else None
    original = find_original(event.esp_event) if find_original else None
    if isinstance(original, str):
        original = _encoded(original)
    return original or flatten(event.message)


def _encoded(original: str) -> bytes:
    """The bytes of a message that came as text, with each part in the charset that it declares."""
    if not original.isascii():
        message = email.message_from_string(original)
        if any(
            part.get_content_charset("utf-8") not in ("utf-8", "us-ascii")
            and not (part.is_multipart() or str(part.get_payload()).isascii())
            for part in message.walk()
        ):
            return flatten(message)
    return original.encode()
