"""Suggesting categories from a mailbox's unlabelled mail."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db.models import QuerySet

from ..engine.features.extraction import extract
from ..engine.features.tokens import TermReader
from ..models import Category, Email, Label, Mailbox
from . import categories, labels
from .mail.reading import reread_all

_MOST_CLUSTERED = 2_000


class Group(NamedTuple):
    words: list[str]
    emails: list[Email]  # the most typical first


def discover(mailbox: Mailbox) -> list[Group]:
    """Groups of like messages among the latest unlabelled ones. The largest is first."""
    from ..engine.learning.clusters import cluster  # This loads scikit-learn.

    unlabelled = mailbox.emails.exclude(decided_by=Email.DecidedBy.LABEL).order_by("-date", "-pk")
    spellings: dict[int, str] = {}
    reader = TermReader(spellings)
    latest = unlabelled.select_related("category")[:_MOST_CLUSTERED]
    read = [(email, extract(parsed, reader)) for email, parsed in reread_all(latest)]
    return [
        Group(words, [read[position][0] for position in members])
        for words, members in cluster([features for _, features in read], spellings)
    ]


def adopt(mailbox: Mailbox, name: str, email_ids: Iterable[int], by: Any) -> Category:
    """Make a category of a group, by labelling the chosen messages that still have no label."""
    category = categories.named(mailbox, name)
    labels.label(adoptable(mailbox, email_ids), category, by, Label.Source.ADMIN)
    return category


def adoptable(mailbox: Mailbox, email_ids: Iterable[int]) -> QuerySet[Email]:
    return mailbox.emails.filter(pk__in=email_ids).exclude(decided_by=Email.DecidedBy.LABEL)
