"""Letting one process at a time do a piece of work, and freeing it soon if that process dies."""

import math
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Self

from django.db import Error, connections
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from ...models.job import Job, resend_time

_MOST_A_TICK = 500
_RENEWALS_A_LENGTH = 4


class LeaseLost(Exception):
    """Another process took the work over, or it ran past its time limit."""


def is_free() -> Q:
    return Q(leased_until=None) | Q(leased_until__lt=timezone.now())


def is_due() -> Q:
    return is_free() & Q(due_at__lte=timezone.now())


def overdue(jobs: QuerySet[Any]) -> list[int]:
    """The ids of jobs whose task was lost or whose process died. The caller sends them again."""
    due = jobs.filter(is_due())
    if ids := list(due.order_by("pk").values_list("pk", flat=True)[:_MOST_A_TICK]):
        due.filter(pk__in=ids).update(due_at=resend_time())
    return ids


@dataclass(frozen=True)
class Lease:
    """A hold on one job."""

    model: type[Job]
    pk: int
    key: uuid.UUID
    deadline: float

    @classmethod
    def take(cls, candidates: QuerySet[Any], pk: int, seconds: float = math.inf) -> Self | None:
        """None if the row is held, or is not among the candidates. `seconds` is the time limit."""
        key, until = uuid.uuid4(), timezone.now() + candidates.model.LEASE
        taken = candidates.filter(is_free(), pk=pk).update(leased_until=until, lease_key=key)
        return cls(candidates.model, pk, key, time.monotonic() + seconds) if taken else None

    @property
    def row(self) -> QuerySet[Any]:
        """Empty once another process has taken it."""
        return self.model._base_manager.filter(pk=self.pk, lease_key=self.key)

    def count_attempt(self) -> None:
        """Leave the job as if this try had already failed, since a process that dies cannot."""
        for failures in self.row.values_list("failures", flat=True):
            self.row.update(due_at=self.model.retry_time(failures), failures=F("failures") + 1)

    def renew(self, **changes: Any) -> None:
        """In a transaction, this also locks the row. Raises `LeaseLost`."""
        until = timezone.now() + self.model.LEASE
        is_late = time.monotonic() > self.deadline
        if is_late or not self.row.update(leased_until=until, **changes):
            raise LeaseLost

    def release(self, **changes: Any) -> None:
        self.row.update(leased_until=None, lease_key=None, **changes)

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Renew it from another thread for as long as the block runs."""
        done = threading.Event()

        def keep() -> None:
            with suppress(LeaseLost):
                while not done.wait(self.model.LEASE.total_seconds() / _RENEWALS_A_LENGTH):
                    # The database may be busy or restarting, and the next try is still in time.
                    try:
                        with suppress(Error):
                            self.renew()
                    finally:
                        connections.close_all()

        threading.Thread(target=keep, daemon=True).start()
        try:
            yield
        finally:
            done.set()
