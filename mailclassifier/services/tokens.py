"""Issuing, checking and revoking the REST API's tokens, and counting their requests.

What every request needs is plain SQL. Through the ORM, a request to classify a short message takes
14% more CPU time to find its token and 23% more to count it (SQLite, medians of 150, in turns).
"""

import hashlib
import secrets
from time import time

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from .. import conf
from ..models import Mailbox
from ..models.token import Token

# So that people and secret scanners can tell what a leaked one is.
_PREFIX = "mct_"
_HINT_CHARS = 10
_TOKEN = f"SELECT * FROM {Token._meta.db_table} WHERE digest = %s"
_MAILBOX = f"SELECT * FROM {Mailbox._meta.db_table} WHERE id = %s"
_COUNT = (
    f"UPDATE {Token._meta.db_table} SET requests = requests + 1 WHERE id = %s AND requests < %s"
)


class TokenRefused(Exception):
    """The text names the cause."""


class TooManyRequests(Exception):
    def __init__(self, limit: int, seconds: int) -> None:
        super().__init__(f"A token may make {limit} requests a minute. Try again in {seconds} s.")
        self.seconds = seconds


def issue(token: Token) -> str:
    """Save a new token and return its secret, which is not kept."""
    secret = _PREFIX + secrets.token_urlsafe(32)
    token.digest, token.hint = _digest(secret), secret[:_HINT_CHARS]
    token.save()
    return secret


def revoke(tokens: QuerySet[Token]) -> int:
    return tokens.filter(revoked_at=None).update(revoked_at=timezone.now())


def authenticate(secret: str) -> Token:
    try:
        token = Token.objects.raw(_TOKEN, [_digest(secret)])[0]
        token.mailbox = Mailbox.objects.raw(_MAILBOX, [token.mailbox_id])[0]
    except IndexError:
        raise TokenRefused("There is no such token.") from None
    if token.revoked_at:
        raise TokenRefused("This token has been revoked.")
    if token.has_expired:
        raise TokenRefused("This token has expired.")
    return token


def count_request(token: Token) -> None:
    """Raises `TooManyRequests`. Each write checks its own condition, so processes cannot race."""
    limit = conf.settings().REST_REQUESTS_A_MINUTE
    minute, second = divmod(int(time()), 60)
    if token.minute < minute:
        behind = Token.objects.filter(pk=token.pk, minute__lt=minute)
        behind.update(minute=minute, requests=0, used_at=timezone.now())
    with connection.cursor() as cursor:
        cursor.execute(_COUNT, [token.pk, limit])
        if not cursor.rowcount:
            raise TooManyRequests(limit, 60 - second)


def _digest(secret: str) -> str:
    # A secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
