"""What is noted when mail is deleted. None of it holds anything that a message said."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import models, transaction

from .mailbox import Mailbox


class DeletedMessage(models.Model):
    """Keeps an import or a sync that meets a deleted message again from bringing it back."""

    mailbox = models.ForeignKey(Mailbox, models.CASCADE, related_name="+", db_index=False)
    fingerprint = models.CharField(max_length=64)

    class Meta:
        default_permissions = ()
        constraints = (
            models.UniqueConstraint(
                fields=["mailbox", "fingerprint"], name="mailclassifier_deleted_once"
            ),
        )

    def __str__(self) -> str:
        return f"Deleted message {self.pk}"


class IndexPurge(models.Model):
    """A request to clear the words of deleted mail out of the search index's files."""

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Index purge {self.pk}"


@contextmanager
def deleting_mail(emails: models.QuerySet[Any]) -> Iterator[None]:
    """Note that these are deleted, in one transaction with the block that deletes them."""
    # Read first: SQLite cannot wait for a lock in a transaction that began by reading.
    found = emails.values_list("mailbox", "fingerprint")
    notes = [DeletedMessage(mailbox_id=pk, fingerprint=fingerprint) for pk, fingerprint in found]
    with transaction.atomic():
        if notes:
            DeletedMessage.objects.bulk_create(notes, batch_size=2_000, ignore_conflicts=True)
            IndexPurge.objects.create()
        yield
