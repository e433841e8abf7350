"""Putting a model version in force, and keeping a few to go back to."""

from functools import partial

from django.db import transaction
from django.utils import timezone

from .. import conf
from ..models import Learner, ModelVersion
from ..signals import model_released
from .learning import schedule
from .tagging import cache

_KEPT_RUNS = 50


def release(version: ModelVersion) -> None:
    """Release or restore a version. Raises `UnreadableModel` if it could not tag mail."""
    cache.load_model(version)
    learner = version.learner
    with transaction.atomic():
        cache.changed(pk__in=schedule.mailboxes_of(learner).values("pk"))
        version.released_at = timezone.now()
        version.save(update_fields=["released_at"])
        learner.released = version
        learner.save(update_fields=["released"])
        retag(learner)
        transaction.on_commit(partial(model_released.send_robust, ModelVersion, version=version))


@transaction.atomic
def withdraw(learner: Learner) -> None:
    """Go back to the starter model."""
    cache.changed(pk__in=schedule.mailboxes_of(learner).values("pk"))
    learner.released = None
    learner.save(update_fields=["released"])
    retag(learner)


def prune(learner: Learner) -> None:
    """Keep the latest versions that were released, and the latest one that was not."""
    versions = learner.versions.values_list("pk", flat=True)
    released = versions.exclude(released_at=None).order_by("-released_at")
    latest = versions.order_by("-pk").first() or 0
    kept = list(released[: conf.settings().KEEP_VERSIONS])
    # No later one either: the next run may have made it by now.
    learner.versions.filter(pk__lt=latest).exclude(pk__in=kept).only("pk").delete()
    runs = learner.runs.order_by("-pk").values_list("pk", flat=True)
    learner.runs.filter(pk__in=list(runs[_KEPT_RUNS:])).delete()


def retag(learner: Learner) -> None:
    for mailbox_id in schedule.mailboxes_of(learner).values_list("pk", flat=True):
        schedule.retag(mailbox_id)
