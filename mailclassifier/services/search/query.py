"""Reading what a person types into the search box. Any text is a query."""

import re
from dataclasses import dataclass, field
from datetime import datetime

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from ...engine.parsing.headers import one_line, spellings
from ...models import Category
from .words import UNSPACED, words_of

MAX_TERMS = 20
# The sender's and the subject's words are indexed again behind these, which no word contains.
FIELD_MARKS = {"from": "§", "subject": "¶"}

_TERM = re.compile(r'(-?)(?:([A-Za-z]+):)?(?:["“”„]([^"“”„]*)["“”„]?|([^\s"“”„]+))')
_DATE = re.compile(r"(19[0-9]{2}|2[0-9]{3})(?:[-/]([0-9]{1,2})(?:[-/]([0-9]{1,2}))?)?")
_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+\.[^@\s*]+")
_STATES = {
    ("has", "attachment"): Q(attachment_count__gt=0),
    ("has", "attachments"): Q(attachment_count__gt=0),
    ("is", "read"): Q(is_read=True),
    ("is", "unread"): Q(is_read=False),
    ("is", "unsure"): Q(sure=False),
}


@dataclass(frozen=True)
class Phrase:
    """Words that stand together. The last may be any of `endings`, or begin so if `is_prefix`."""

    start: list[str]
    endings: list[str]
    is_prefix: bool


@dataclass
class Query:
    wanted: list[Phrase] = field(default_factory=list)
    unwanted: list[Phrase] = field(default_factory=list)
    conditions: list[Q] = field(default_factory=list)


def read(text: str) -> Query:
    query = Query()
    for minus, operator, quoted, bare in _TERM.findall(one_line(text))[:MAX_TERMS]:
        operator, value = operator.lower(), quoted or bare
        if condition := _condition(operator, value):
            query.conditions.append(~condition if minus else condition)
        elif phrase := _phrase(operator, value, is_exact=bool(quoted)):
            (query.unwanted if minus else query.wanted).append(phrase)
    return query


def _condition(operator: str, value: str) -> Q | None:
    if operator == "from" and _ADDRESS.fullmatch(value):
        return Q(sender__in=spellings(value.strip("<>").lower()))
    if operator == "category" and value:
        # Looked up first, so that the index of a category's mail can be used.
        named = Category.objects.filter(Q(slug=value.lower()) | Q(name__iexact=value))
        return Q(category__in=list(named.values_list("pk", flat=True)))
    if operator in ("after", "before") and (start := _start_of(value)):
        return Q(date__gte=start) if operator == "after" else Q(date__lt=start)
    return _STATES.get((operator, value.lower()))


def _start_of(day: str) -> datetime | None:
    match = _DATE.fullmatch(day)
    if not match:
        return None
    zone = timezone.get_current_timezone() if settings.USE_TZ else None
    try:
        return datetime(int(match[1]), int(match[2] or 1), int(match[3] or 1), tzinfo=zone)
    except ValueError:
        return None


def _phrase(operator: str, value: str, *, is_exact: bool) -> Phrase | None:
    mark = FIELD_MARKS.get(operator, "")
    words = words_of(value if mark else f"{operator} {value}")
    if not words:
        return None
    last = words.pop()
    # In the mail, the last character of unspaced text may be paired with the one that follows.
    is_prefix = bool(UNSPACED.match(last)) or (value.endswith("*") and not is_exact)
    endings = [last] if is_exact or is_prefix or operator == "from" else _either_number(last)
    return Phrase([mark + word for word in words], [mark + word for word in endings], is_prefix)


def _either_number(word: str) -> list[str]:
    """The word as singular and as plural, in the languages that add an s."""
    if len(word) < 3 or not (word.isascii() and word.isalpha()):
        return [word]
    if word.endswith(("ss", "sh", "ch", "x")):
        return [word, f"{word}es"]
    if word.endswith(("sses", "shes", "ches", "xes")):
        return [word, word[:-1], word[:-2]]
    return [word, word[:-1] if word.endswith("s") and len(word) > 3 else f"{word}s"]
