"""Modules that load NumPy or the parsers, each imported when it is first used.

Every process of the host imports the receivers and the admin as it starts, and most never touch
mail. So those take such modules from here. All other code imports them as usual.
"""

from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from django.utils.functional import SimpleLazyObject

__all__ = [
    "backfills",
    "cache",
    "connecting",
    "discovery",
    "insight",
    "labels",
    "listing",
    "model_file",
    "reading",
    "releases",
    "review",
    "rules",
    "scorers",
    "status",
    "syncing",
    "training",
]


def _module(name: str) -> object:
    return SimpleLazyObject(partial(import_module, name, __package__))


if TYPE_CHECKING:
    from .engine.tagging import model_file, scorers
    from .services import discovery, labels, releases, review, rules
    from .services.jobs import backfills
    from .services.learning import insight, status, training
    from .services.mail import reading
    from .services.tagging import cache
    from .sources.imap import connecting, listing, syncing
else:
    model_file = _module(".engine.tagging.model_file")
    scorers = _module(".engine.tagging.scorers")
    discovery = _module(".services.discovery")
    labels = _module(".services.labels")
    releases = _module(".services.releases")
    review = _module(".services.review")
    rules = _module(".services.rules")
    insight = _module(".services.learning.insight")
    status = _module(".services.learning.status")
    training = _module(".services.learning.training")
    reading = _module(".services.mail.reading")
    cache = _module(".services.tagging.cache")
    backfills = _module(".services.jobs.backfills")
    connecting = _module(".sources.imap.connecting")
    listing = _module(".sources.imap.listing")
    syncing = _module(".sources.imap.syncing")
