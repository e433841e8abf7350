"""Tagging stored mail again, after a release or a change of rules or categories."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby
from operator import attrgetter

from django.db import transaction
from django.db.models import F, QuerySet

from ... import conf
from ...models import Email, Mailbox
from . import cache, encoding, store
from .predict import Prediction, Tagger

# A tag whose confidence moved by less is not worth a write.
_CONFIDENCE_STEP = 0.05


def retag(emails: QuerySet[Email]) -> None:
    """Give unlabelled messages the tags that they would get now."""
    for mailbox, group in groupby(_unlabelled(emails), attrgetter("mailbox")):
        with suppress(Mailbox.DoesNotExist):
            _retag_in(mailbox, group)


def _unlabelled(emails: QuerySet[Email]) -> list[Email]:
    unlabelled = emails.exclude(decided_by=Email.DecidedBy.LABEL)
    related = unlabelled.select_related("mailbox", "category", "undone_move")
    return list(related.order_by("mailbox_id", "pk"))


def _retag_in(mailbox: Mailbox, emails: Iterable[Email]) -> None:
    tagger = cache.current(mailbox)
    changed = _changes(tagger, emails)
    if not changed:
        return
    with transaction.atomic():
        # Whatever changes tagging locks this row too, so no stale tag can undo a later job's work.
        Mailbox.objects.filter(pk=mailbox.pk).update(revision=F("revision"))
        if (latest := cache.current(mailbox)) is not tagger:
            again = Email.objects.filter(pk__in=[email.pk for email, _ in changed])
            changed = _changes(latest, _unlabelled(again))
        store.replace(changed)


def _changes(tagger: Tagger, emails: Iterable[Email]) -> list[tuple[Email, store.Tag]]:
    """The messages whose tags should change, each with its new one."""
    changed = []
    for email, parsed, vector in encoding.reread_all(emails, tagger.encoder):
        prediction = tagger.tag(parsed, vector)
        old, new = store.Tag.of(email), tagger.to_store(prediction)
        is_alike = old[:3] == new[:3] and abs(old.confidence - new.confidence) < _CONFIDENCE_STEP
        if not is_alike and not _stands(email, prediction, tagger):
            changed.append((email, new))
    return changed


def _stands(email: Email, prediction: Prediction, tagger: Tagger) -> bool:
    """Whether a stored tag is kept, though the message would get another if it arrived now."""
    if prediction.decided_by == Email.DecidedBy.RULE or email.category is None:
        return False
    if tagger.categories.get(email.category.slug) != email.category:
        return False
    new = tagger.categories.get(prediction.category or "")
    undone = getattr(email, "undone_move", None)
    if undone and new and undone.category_id == new.pk != email.category_id:
        return True
    # Mail that is settled does not go back to Needs review on a doubt or on weak evidence.
    was_sure = email.sure and email.confidence >= conf.settings().SURE_THRESHOLD
    if not was_sure or prediction.sure or email.decided_by != Email.DecidedBy.MODEL:
        return False
    return new == email.category or prediction.decided_by == Email.DecidedBy.CORRECTION
