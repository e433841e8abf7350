"""What all work that waits in the database has in common. `services.jobs.leases` runs it."""

from datetime import datetime, timedelta
from typing import ClassVar

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

_RESEND_AFTER = timedelta(minutes=2)


def resend_time() -> datetime:
    """When a task that is sent now is taken for lost."""
    return timezone.now() + _RESEND_AFTER


class Job(models.Model):
    # How long a lease outlives its holder's last sign of life.
    LEASE: ClassVar[timedelta] = _RESEND_AFTER
    # The wait after a failure doubles, from the first of these to the second.
    FIRST_RETRY: ClassVar[timedelta] = timedelta(minutes=1)
    LONGEST_RETRY: ClassVar[timedelta] = _RESEND_AFTER

    due_at = models.DateTimeField(default=resend_time, editable=False)
    leased_until = models.DateTimeField(null=True, editable=False)
    lease_key = models.UUIDField(null=True, editable=False)
    failures = models.PositiveIntegerField(_("failures in a row"), default=0, editable=False)

    class Meta:
        abstract = True

    @property
    def is_leased(self) -> bool:
        return bool(self.leased_until and self.leased_until >= timezone.now())

    @classmethod
    def retry_time(cls, earlier_failures: int, at_least: timedelta = timedelta()) -> datetime:
        wait: timedelta = cls.FIRST_RETRY * 2 ** min(earlier_failures, 10)
        return timezone.now() + min(max(wait, at_least), cls.LONGEST_RETRY)
