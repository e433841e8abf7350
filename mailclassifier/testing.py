"""Helpers for the tests of projects that use the app."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from typing import Any

from django.test import TestCase

from .services.tagging import cache
from .signals import email_tagged

__all__ = ["capture_tags", "make_message", "reset"]


def make_message(
    subject: str = "Hello",
    body: str = "Hello.",
    sender: str = "ann@example.org",
    html: str | None = None,
    files: Sequence[tuple[str, str, bytes]] = (),
    **headers: str | None,
) -> bytes:
    """A new raw message. Each file is a name, a media type and bytes.

    Underscores in a header's name become hyphens, and None leaves a usual header out.
    """
    mail = EmailMessage()
    usual: dict[str, str | None] = {
        "From": sender,
        "To": "robin@example.org",
        "Subject": subject,
        "Date": formatdate(),
        "Message_ID": make_msgid(domain="example.org"),
    }
    chosen = {name.lower(): (name, value) for name, value in (usual | headers).items()}
    for name, value in chosen.values():
        if value is not None:
            mail[name.replace("_", "-")] = value
    mail.set_content(body)
    if html:
        mail.add_alternative(html, subtype="html")
    for name, kind, content in files:
        mail.add_attachment(content, *kind.split("/"), filename=name)
    return mail.as_bytes()


@contextmanager
def capture_tags() -> Iterator[list[dict[str, Any]]]:
    """Collect the arguments of each `email_tagged`, which is sent by the end of the block.

    This works inside a test's transaction too, which never commits.
    """
    calls: list[dict[str, Any]] = []

    def receiver(sender: Any, signal: Any, **arguments: Any) -> None:
        calls.append(arguments)

    email_tagged.connect(receiver)
    try:
        with TestCase.captureOnCommitCallbacks(execute=True):
            yield calls
    finally:
        email_tagged.disconnect(receiver)


def reset() -> None:
    """Forget cached categories, rules and models, which a test's rollback does not reach."""
    cache.forget()
