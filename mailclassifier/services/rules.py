"""Showing what a rule would match before it is saved."""

from typing import NamedTuple

from django.db.models import Q

from ..engine.tagging.rules import Condition, RuleBook
from ..models import Email, Rule
from .mail.reading import reread_all

_MOST_CHECKED = 200
_COLUMNS = {"sender": "sender", "domain": "sender", "list": "list_id", "subject": "subject"}


class Preview(NamedTuple):
    emails: list[Email]  # newest first
    is_complete: bool  # False if older mail may match too


def preview(rule: Rule) -> Preview:
    """The stored mail that a rule matches. A site-wide rule looks in every mailbox."""
    condition = Condition(rule.kind, rule.value).normalised()
    # The database only narrows the search: the rule book decides, as it does for new mail.
    if rule.kind == Rule.Kind.ATTACHMENT:
        likely = Q(attachment_count__gt=0)
    else:
        # SQLite knows the case of ASCII letters only, and "ß" folds to "ss".
        runs = "".join(c if c.isascii() else "\0" for c in condition.value).replace("ss", "\0")
        likely = Q(**{f"{_COLUMNS[rule.kind]}__icontains": max(runs.split("\0"), key=len)})
        if rule.kind != Rule.Kind.SUBJECT and "\0" in runs:
            likely |= Q(**{f"{_COLUMNS[rule.kind]}__contains": "xn--"})
    emails = Email.objects.filter(likely, Q(mailbox=rule.mailbox_id) if rule.mailbox_id else Q())
    candidates = list(emails.select_related("category").order_by("-date")[:_MOST_CHECKED])
    book = RuleBook([condition])
    return Preview(
        [email for email, parsed in reread_all(candidates) if book.match(parsed) is not None],
        is_complete=len(candidates) < _MOST_CHECKED,
    )
