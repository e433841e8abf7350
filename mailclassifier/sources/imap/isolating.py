"""Getting past the messages that a server fails on, without pestering one that fails on all."""

import random
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from ...models.imap import ImapFolder
from .errors import Declined, ImapError
from .run import Run
from .server import Flags, Server

_T = TypeVar("_T")
_MOST_FAILURES_IN_A_ROW = 10


class Isolator:
    """Runs a command on groups of messages in the open folder, and notes which it failed on."""

    def __init__(self, run: Run, server: Server) -> None:
        self._run, self._server = run, server
        self._in_a_row = 0
        # The reason for each UID.
        self.failed: dict[int, str] = {}

    @property
    def has_given_up(self) -> bool:
        return self._in_a_row > _MOST_FAILURES_IN_A_ROW

    def attempt(
        self, command: Callable[[list[int]], Iterable[tuple[int, _T]]], uids: Sequence[int]
    ) -> Iterator[dict[int, _T]]:
        """Yield what the command brings for the group, and then for each that was left out.

        The caller deals with each yield before the next command, so a sync that is stopped or
        throttled keeps what it had been given. A message that has gone is no failure.
        """
        if not uids:
            return
        left = set(uids)
        reason = yield from self._once(command, list(uids), left)
        if left:
            with suppress(Declined):
                left = self._server.still_there(sorted(left))
        if not left:
            self._in_a_row = 0
        self.failed |= dict.fromkeys(left, reason)
        # In a new order each time, so that no run of bad messages hides a good one for ever.
        for uid in random.sample(sorted(left), len(left)) if len(uids) > 1 else ():
            if self._in_a_row >= _MOST_FAILURES_IN_A_ROW:
                break
            self._run.step()
            self.failed[uid] = yield from self._once(command, [uid], left)
            if uid not in left:
                del self.failed[uid]

    def _once(
        self,
        command: Callable[[list[int]], Iterable[tuple[int, _T]]],
        uids: list[int],
        left: set[int],
    ) -> Generator[dict[int, _T], None, str]:
        """Takes what came out of `left`, and returns the reason why the rest did not."""
        found: dict[int, _T] = {}
        failure = None
        try:
            for uid, value in command(uids):
                found[uid] = value
        except ImapError as error:
            failure = error
        left.difference_update(found)
        self._in_a_row = 0 if found else self._in_a_row + 1
        if found:
            yield found
        if failure and not isinstance(failure, Declined):
            raise failure
        return str(failure or "The server left it out of its answer.")

    def flags(self, uids: Sequence[int]) -> dict[int, Flags]:
        answers = self.attempt(self._server.flags, uids)
        return {uid: flags for answer in answers for uid, flags in answer.items()}


def summary(verb: str, folder: ImapFolder, failed: dict[int, str]) -> str:
    """Many failures as one problem."""
    first = min(failed)
    return (
        f"Could not {verb} {len(failed):,} of the messages in {folder}, from UID {first}."
        f" Later syncs try again. {failed[first]}"
    )
