"""Letting one process at a time do a piece of work, and freeing it soon if that process dies."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self

from django.db import Error, connections
from django.db.models import Model, Q, QuerySet
from django.utils import timezone

# How long a lease outlives its holder.
LENGTH = timedelta(seconds=30)
_RENEWALS_A_LENGTH = 4


class LeaseLost(Exception):
    """Another process took the work over, or it ran past its time limit."""


def is_free() -> Q:
    return Q(leased_until=None) | Q(leased_until__lt=timezone.now())


@dataclass(frozen=True)
class Lease:
    """A hold on one row of a model that has the fields `leased_until` and `lease_key`."""

    model: type[Model]
    pk: int
    key: uuid.UUID
    deadline: float

    @classmethod
    def take(cls, candidates: QuerySet[Any], pk: int, seconds: float) -> Self | None:
        """None if the row is held, or is not among the candidates. `seconds` is the time limit."""
        key, until = uuid.uuid4(), timezone.now() + LENGTH
        taken = candidates.filter(is_free(), pk=pk).update(leased_until=until, lease_key=key)
        return cls(candidates.model, pk, key, time.monotonic() + seconds) if taken else None

    @property
    def row(self) -> QuerySet[Any]:
        """Empty once another process has taken it."""
        return self.model._base_manager.filter(pk=self.pk, lease_key=self.key)

    def renew(self) -> None:
        """In a transaction, this also locks the row. Raises `LeaseLost`."""
        is_late = time.monotonic() > self.deadline
        if is_late or not self.row.update(leased_until=timezone.now() + LENGTH):
            raise LeaseLost

    def release(self, **changes: Any) -> None:
        self.row.update(leased_until=None, lease_key=None, **changes)

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Renew it from another thread for as long as the block runs."""
        done = threading.Event()

        def keep() -> None:
            with suppress(LeaseLost):
                while not done.wait(LENGTH.total_seconds() / _RENEWALS_A_LENGTH):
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
