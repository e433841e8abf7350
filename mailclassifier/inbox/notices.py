"""What the next page says about an action, and what it offers to do next.

Not django.contrib.messages: a host's own pages would show these, and they cannot hold forms.
"""

import hashlib
import time
from collections.abc import Sequence
from typing import Any, TypedDict

from django.http import HttpRequest
from django.utils.translation import gettext as _

_KEY = "mailclassifier_notice"
# The same form within this time is taken for a double click or a reload.
_REPEAT_SECONDS = 30


class Offer(TypedDict):
    """A button that posts `fields` to `url`. `key` presses it."""

    text: str
    key: str
    url: str
    fields: dict[str, Any]


def undo_offer(url: str, **fields: Any) -> Offer:
    return Offer(text=_("Undo"), key="z", url=url, fields=fields)


def tell(request: HttpRequest, text: str, offers: Sequence[Offer] = ()) -> None:
    notice = {"text": text, "offers": list(offers), "form": _digest(request), "at": time.time()}
    request.session[_KEY] = notice


def tell_unchanged(request: HttpRequest, why: str) -> None:
    """For a form that changed nothing. One that was just sent gets its notice, and Undo, again."""
    # Read anew: the first may have ended since this request began.
    last = request.session.load().get(_KEY, {})
    if last.get("form") == _digest(request) and _is_recent(last):
        request.session[_KEY] = last | {"is_shown": False}
    else:
        tell(request, why)


def offer_also(request: HttpRequest, offers: Sequence[Offer]) -> None:
    notice = request.session[_KEY]
    tell(request, notice["text"], [*notice["offers"], *offers])


def take(request: HttpRequest) -> Any:
    """The notice, if no page has shown it yet."""
    notice = request.session.get(_KEY)
    if notice and not notice.get("is_shown"):
        request.session[_KEY] = notice | {"is_shown": True}
        return notice
    if notice and not _is_recent(notice):
        del request.session[_KEY]
    return None


def _is_recent(notice: dict[str, Any]) -> bool:
    return bool(time.time() - notice.get("at", 0) < _REPEAT_SECONDS)


def _digest(request: HttpRequest) -> str:
    fields = sorted(field for field in request.POST.lists() if field[0] != "csrfmiddlewaretoken")
    return hashlib.sha256(ascii((request.path, fields)).encode()).hexdigest()
