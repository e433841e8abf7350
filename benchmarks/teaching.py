"""Giving the app labelled mail, as an import of sorted folders does."""

import itertools
from collections.abc import Iterable, Sequence

from mailclassifier import api
from mailclassifier.models import Category, Mailbox
from mailclassifier.services.mail.ingest import Incoming, ingest_many
from mailclassifier.services.mail.reading import batches

from .corpus import Sample

_numbers = itertools.count()


def new_mailbox(with_defaults: bool) -> Mailbox:
    mailbox = Mailbox.objects.create(slug=f"mailbox-{next(_numbers)}")
    if not with_defaults:
        mailbox.hidden_categories.set(Category.objects.filter(mailbox=None))
    return mailbox


def store_labelled(mailbox: Mailbox, samples: Iterable[Sample]) -> None:
    for batch in batches(samples, lambda sample: len(sample.raw)):
        ingest_many(
            [Incoming(sample.raw, sample.category) for sample in batch], mailbox, "imported"
        )


def trained_on(samples: Sequence[Sample], with_defaults: bool) -> Mailbox:
    mailbox = new_mailbox(with_defaults)
    store_labelled(mailbox, samples)
    api.train(mailbox)
    return mailbox


def which_right(samples: Sequence[Sample], mailbox: Mailbox | None) -> list[bool]:
    """A category that was made from a folder answers by its name."""
    names = {c.slug: c.name if c.mailbox_id else c.slug for c in Category.objects.in_use(mailbox)}
    predictions = api.classify_many([sample.raw for sample in samples], mailbox)
    return [s.accepts(names.get(p.category)) for s, p in zip(samples, predictions, strict=True)]
