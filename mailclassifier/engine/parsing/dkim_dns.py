"""Checking DKIM signatures against the keys that their domains publish."""

import re
import threading
import time
from contextlib import suppress

import dkim
import dns.exception
import dns.resolver
from cachetools import TTLCache

from .dkim import MAX_SIGNATURES, Dkim, Verdict

_CACHE_SECONDS = 600
# dkimpy works line by line in Python, and takes quadratic time over a run of spaces.
_MAX_BYTES = 10 * 1024 * 1024
_MAX_LINES = 200_000
_MAX_SPACE_STEPS = 50_000_000
_SPACES = re.compile(rb"[ \t]{16,}")
# Twice the record of a 4096-bit key. The arithmetic for a far larger one takes minutes.
_MAX_KEY_BYTES = 1_500


class _NoAnswer(Exception):
    pass


def _is_too_costly(source: bytes) -> bool:
    return (
        len(source) > _MAX_BYTES
        or source.count(b"\n") > _MAX_LINES
        or sum(len(run) ** 2 for run in _SPACES.findall(source)) > _MAX_SPACE_STEPS
    )


class SignatureVerifier:
    """Verifies a message's signatures, waiting at most `timeout` seconds a message for DNS."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        # Silence is remembered too, so that an import does not wait on a dead server each time.
        self._keys: TTLCache[bytes, bytes | None] = TTLCache(maxsize=2048, ttl=_CACHE_SECONDS)
        self._lock = threading.Lock()

    def __call__(self, source: bytes) -> list[Verdict]:
        if _is_too_costly(source):
            return []
        deadline = time.monotonic() + self._timeout

        def public_key(name: bytes, timeout: float) -> bytes:
            key = self._key(name, deadline - time.monotonic())
            if key is None:
                raise _NoAnswer
            return key

        try:
            message = dkim.DKIM(source)
        except (dkim.DKIMException, IndexError):
            return []
        signatures = sum(name.lower() == b"dkim-signature" for name, _ in message.headers)
        verdicts = []
        for index in range(min(signatures, MAX_SIGNATURES)):
            message.domain = None
            try:
                state = Dkim.PASS if message.verify(index, public_key) else Dkim.FAIL
            except (_NoAnswer, dkim.NaClNotFoundError):
                state = Dkim.UNVERIFIED
            except Exception:  # A malformed key or signature raises errors of many kinds.
                state = Dkim.FAIL
            verdicts.append((state, (message.domain or b"").decode("ascii", "replace")))
        return verdicts

    def _key(self, name: bytes, seconds_left: float) -> bytes | None:
        """The key's record, empty if there is none, or None if DNS did not say."""
        with self._lock, suppress(KeyError):
            return self._keys[name]
        if seconds_left <= 0:
            return None
        try:
            answer = dns.resolver.resolve(name.decode(), "TXT", lifetime=seconds_left)
            key: bytes | None = b"".join(answer[0].strings)[:_MAX_KEY_BYTES]
        except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer):
            key = b""
        except dns.exception.DNSException:
            key = None
            # One slow domain must not get another, asked in the time left over, marked as silent.
            if seconds_left < self._timeout / 2:
                return None
        with self._lock:
            self._keys[name] = key
        return key
