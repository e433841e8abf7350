"""One sync of one account: its lease, and what it has done so far."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ...models.imap import ImapAccount, ImapFolder
from ...services.jobs.leases import Lease, LeaseLost
from .errors import Busy, Declined
from .server import Opened

_RENEW_AFTER_SECONDS = 30
_BUSY = "Another process is syncing this account."


class Paused(Exception):
    """The sync was asked to stop. The next one goes on from here."""


@dataclass
class Report:
    stored: int = 0
    duplicates: int = 0
    refused: int = 0
    labelled: int = 0
    unlabelled: int = 0
    # What write-back did or, in a dry run, would do, with the number of messages.
    writes: Counter[str] = field(default_factory=Counter)
    dry_run: bool = False
    problems: list[str] = field(default_factory=list)
    finished: bool = False

    @property
    def is_news(self) -> bool:
        counts = self.stored, self.refused, self.labelled, self.unlabelled
        return bool(any(counts) or self.writes)

    def lines(self) -> list[str]:
        counts = (
            f"Stored {self.stored:,}, already stored {self.duplicates:,}, refused {self.refused:,},"
            f" labelled {self.labelled:,}, unlabelled {self.unlabelled:,}."
        )
        start = "Dry run, would write" if self.dry_run else "Wrote"
        return [counts, *(f"{start}: {what} ({n:,})" for what, n in self.writes.items())]


class Run:
    def __init__(self, account: ImapAccount, should_stop: Callable[[], bool]) -> None:
        self.account = account
        self.report = Report()
        self._should_stop = should_stop

    @contextmanager
    def leased(self) -> Iterator[None]:
        """Keep other processes off the account. Two at once would misread each other's writes."""
        lease = Lease.take(ImapAccount.objects.all(), self.account.pk)
        if lease is None:
            raise Busy(_BUSY)
        self._lease, self._renewed_at = lease, time.monotonic()
        try:
            yield
        except LeaseLost:
            raise Busy(_BUSY) from None
        finally:
            lease.release()

    def step(self) -> None:
        """Call between steps, where it is safe to stop."""
        if self._should_stop():
            raise Paused
        if time.monotonic() > self._renewed_at + _RENEW_AFTER_SECONDS:
            self._lease.renew()
            self._renewed_at = time.monotonic()

    @contextmanager
    def on_its_own(self) -> Iterator[None]:
        """For work that the server may decline without holding up the rest."""
        try:
            yield
        except Declined as error:
            self.problem(str(error))

    def problem(self, text: str) -> None:
        if text not in self.report.problems:
            self.report.problems.append(text)

    def numbering(self, opened: Opened) -> str:
        return f"{opened.uidvalidity} {self.account.username} {self.account.host}"

    def check_numbering(self, folder: ImapFolder, opened: Opened) -> None:
        if folder.numbering != self.numbering(opened):
            raise Declined(f"{folder} was renumbered during the sync. The next one reads it again.")
