"""What can go wrong with an account, in words that are fit to show and to log."""

from datetime import timedelta


class ImapError(Exception):
    """The account cannot be used just now. The text holds no secret and no mail."""

    # If it is set, trying again any sooner would do harm.
    wait = timedelta(0)


class SignInRefused(ImapError):
    """Trying again soon will not help, and may lock the account."""

    wait = timedelta(minutes=15)


class Throttled(ImapError):
    """The server wants a rest. Every further command would lengthen it."""

    def __init__(self, text: str, wait: timedelta) -> None:
        super().__init__(text)
        self.wait = wait


class Declined(ImapError):
    """One command failed. Other messages, folders and categories can still be tried."""


class Interrupted(Declined):
    """A command failed, but may have had its effect. Repeating it now could double mail."""


class Busy(ImapError):
    """Another process is syncing the account."""
