"""The one place that writes a stored message's tag, and tells the host."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import partial
from typing import NamedTuple, Self

from django.db import transaction

from ...models import Category, Email
from ...signals import email_tagged

_EMAILS_AT_ONCE = 500


class Tag(NamedTuple):
    """The fields of `Email` that make up its tag."""

    category: Category | None
    sure: bool
    decided_by: str
    confidence: float

    @classmethod
    def of(cls, email: Email) -> Self:
        return cls(email.category, email.sure, email.decided_by, email.confidence)

    @classmethod
    def labelled(cls, category: Category) -> Self:
        return cls(category, True, Email.DecidedBy.LABEL, 1.0)

    def put_on(self, email: Email) -> None:
        """In memory only."""
        email.category, email.sure, email.decided_by, email.confidence = self


def create(emails: Sequence[Email], cause: str) -> None:
    """Store new messages, with the tags that were put on them."""
    Email.objects.bulk_create(emails)
    _announce([(email, None) for email in emails], cause)


def is_pinned(email: Email, category: Category) -> bool:
    return (email.decided_by, email.category_id) == (Email.DecidedBy.LABEL, category.pk)


def pin(labelled: Sequence[tuple[Email, Category]], stored: Mapping[int, Email]) -> None:
    """Give messages their labels' categories. `stored` has their rows, read under a lock."""
    changes, moved = [], defaultdict(list)
    for email, category in labelled:
        Tag.labelled(category).put_on(email)
        old = stored[email.pk]
        if not is_pinned(old, category):
            changes.append((email, old.category))
            moved[category].append(email.pk)
    for category, keys in moved.items():
        Email.objects.filter(pk__in=keys).update(**Tag.labelled(category)._asdict())
    _announce(changes, "labelled")


def unpin(email_ids: Sequence[int]) -> int:
    """Let labelled messages be re-tagged, and count them. Their tags stand until then."""
    pinned = Email.objects.filter(decided_by=Email.DecidedBy.LABEL)
    return sum(
        pinned.filter(pk__in=some).update(decided_by=Email.DecidedBy.MODEL, confidence=0)
        for some in _in_batches(email_ids)
    )


def replace(tags: Iterable[tuple[Email, Tag]]) -> None:
    """Give messages new tags, unless a person or another worker has since they were read."""
    changes = []
    for email, new in tags:
        old = Tag.of(email)
        as_read = Email.objects.filter(
            pk=email.pk, category=old.category, sure=old.sure, decided_by=old.decided_by
        )
        if as_read.update(**new._asdict()):
            new.put_on(email)
            if (old.category, old.sure) != (new.category, new.sure):
                changes.append((email, old.category))
    _announce(changes, "retagged")


def vacate(category: Category) -> None:
    """Leave the mail of a category that is being deleted unsure, until it is re-tagged."""
    category.emails.update(sure=False, confidence=0, decided_by=Email.DecidedBy.MODEL)


def hand_over(category: Category, into: Category) -> None:
    """Move all of a category's mail. For the signal, the messages are read after commit."""
    # A copy keeps its key once the category has been deleted.
    previous = copy(category)

    def send(some: Sequence[int]) -> None:
        moved = Email.objects.filter(pk__in=some, category=into).order_by("pk")
        _send([(email, into, previous, email.sure) for email in moved], "retagged")

    if email_tagged.has_listeners(Email):
        for some in _in_batches(list(category.emails.values_list("pk", flat=True))):
            transaction.on_commit(partial(send, some))
    category.emails.update(category=into)


def _in_batches(keys: Sequence[int]) -> list[Sequence[int]]:
    return [keys[start : start + _EMAILS_AT_ONCE] for start in range(0, len(keys), _EMAILS_AT_ONCE)]


def _announce(changes: Sequence[tuple[Email, Category | None]], cause: str) -> None:
    """Send `email_tagged` after commit, for each message and the category that it had before."""
    if email_tagged.has_listeners(Email):
        tags = [(email, email.category, previous, email.sure) for email, previous in changes]
        transaction.on_commit(partial(_send, tags, cause))


def _send(tags: list[tuple[Email, Category | None, Category | None, bool]], cause: str) -> None:
    for email, category, previous, sure in tags:
        email_tagged.send_robust(
            Email, email=email, category=category, previous=previous, sure=sure, cause=cause
        )
