"""Adds the app's periodic tasks to Celery beat, so that a host has no schedule to write."""

from typing import Any

from celery.signals import beat_init

from .. import conf
from ..services.jobs import queue

_entries: dict[str, dict[str, Any]] = {}


def every(seconds: int, task: Any) -> None:
    _entries[task.name] = {"task": task.name, "schedule": seconds, "options": {"expires": seconds}}


@beat_init.connect
def _add_entries(sender: Any, **kwargs: Any) -> None:
    if conf.settings().BEAT_ENTRIES:
        sender.scheduler.update_from_dict(_entries)
        # Beat waits a whole period before it first sends a task.
        queue.send("learning.pulse")
