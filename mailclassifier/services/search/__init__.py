"""Full-text search.

What matches is decided by plain matching on a message's stored words, so every database gives
the same answers. The database's own index first says which messages to look at.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from django.db.models import BooleanField, ExpressionWrapper, OuterRef, Q, QuerySet, Subquery

from ...engine.parsing.headers import spellings
from ...models import Email
from ...models.search import SearchText
from .. import rows
from . import index
from .query import FIELD_MARKS, Phrase, read
from .words import words_of

if TYPE_CHECKING:
    from ...engine.parsing.message import ParsedEmail

TEXT_CHARS = 5_000
_FILE_NAME_CHARS = 2_000
# Between fields, so that a phrase cannot run from one into the next.
_FIELD_BREAK = " | "


def add(pairs: Sequence[tuple[Email, "ParsedEmail"]]) -> None:
    """Make newly stored messages searchable. Call it in the transaction that stores them."""
    words = [(email.pk, stored_words(parsed)) for email, parsed in pairs]
    rows.insert(SearchText, ["email_id", "words"], words)
    index.refresh_statistics(email for email, _ in pairs)


def search(emails: QuerySet[Email], query: str) -> QuerySet[Email]:
    """Those of `emails` that match. Any text is a query, and a blank one matches them all."""
    asked = read(query)
    if query.strip() and not (asked.wanted or asked.unwanted or asked.conditions):
        return emails.none()
    emails = emails.filter(*asked.conditions)
    if (candidates := index.candidates(asked.wanted, emails.db)) is not None:
        emails = emails.filter(pk__in=candidates)
    if tests := [*map(_contains, asked.wanted), *(~_contains(p) for p in asked.unwanted)]:
        # A subquery for each row: given a join, the planner may read everyone's words first.
        matches = ExpressionWrapper(Q(*tests), output_field=BooleanField())
        own = SearchText.objects.filter(pk=OuterRef("pk"))
        emails = emails.filter(Subquery(own.values(matches=matches)))
    return emails


def stored_words(parsed: "ParsedEmail") -> str:
    marked = {
        "from": words_of(" ".join([parsed.sender_name, *spellings(parsed.sender)])),
        "subject": words_of(parsed.subject),
    }
    names = " ".join(file.filename for file in parsed.attachments)[:_FILE_NAME_CHARS]
    fields = [
        *marked.values(),
        *([FIELD_MARKS[name] + word for word in words] for name, words in marked.items()),
        words_of(names),
        words_of(parsed.body.rough_text[:TEXT_CHARS]),
    ]
    return f" {_FIELD_BREAK.join(' '.join(words) for words in fields if words) or '|'} "


def _contains(phrase: Phrase) -> Q:
    end = "" if phrase.is_prefix else " "
    forms = (" ".join(["", *phrase.start, ending]) + end for ending in phrase.endings)
    return Q(*(Q(words__contains=form) for form in forms), _connector=Q.OR)
