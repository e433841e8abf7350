"""Putting a tag on a stored message, and telling the host."""

from collections.abc import Collection, Sequence
from copy import copy
from functools import partial
from typing import TYPE_CHECKING

from django.db import transaction

from ...models import Category, Email
from ...signals import email_tagged

if TYPE_CHECKING:
    from .predict import Prediction, Tagger

_EMAILS_AT_ONCE = 500


def set_predicted(email: Email, prediction: "Prediction", tagger: "Tagger") -> None:
    email.category = tagger.categories.get(prediction.category or "")
    email.confidence, email.sure = prediction.confidence, prediction.sure
    email.decided_by = prediction.decided_by


def set_labelled(email: Email, category: Category) -> None:
    email.category, email.confidence, email.sure = category, 1.0, True
    email.decided_by = Email.DecidedBy.LABEL


def unpin(email_ids: Collection[int]) -> int:
    """Let labelled messages be re-tagged, and count them. Their tags stand until then."""
    pinned = Email.objects.filter(pk__in=email_ids, decided_by=Email.DecidedBy.LABEL)
    return pinned.update(decided_by=Email.DecidedBy.MODEL, confidence=0)


def announce(changes: Sequence[tuple[Email, Category | None]], cause: str) -> None:
    """Send `email_tagged` after commit, for each message and the category that it had before."""
    if email_tagged.has_listeners(Email):
        tags = [(email, email.category, previous, email.sure) for email, previous in changes]
        transaction.on_commit(partial(_send, tags, cause))


def announce_merge(category: Category, into: Category) -> None:
    """Call it before a category's mail is handed over. The messages are read after commit."""
    if not email_tagged.has_listeners(Email):
        return
    # A copy keeps its key once the category has been deleted.
    keys, previous = list(category.emails.values_list("pk", flat=True)), copy(category)

    def send(some: list[int]) -> None:
        moved = Email.objects.filter(pk__in=some, category=into).order_by("pk")
        _send([(email, into, previous, email.sure) for email in moved], "retagged")

    for start in range(0, len(keys), _EMAILS_AT_ONCE):
        transaction.on_commit(partial(send, keys[start : start + _EMAILS_AT_ONCE]))


def _send(tags: list[tuple[Email, Category | None, Category | None, bool]], cause: str) -> None:
    for email, category, previous, sure in tags:
        email_tagged.send_robust(
            Email, email=email, category=category, previous=previous, sure=sure, cause=cause
        )
