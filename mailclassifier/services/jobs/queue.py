"""Nudging Celery. The work itself waits in the database, so a nudge may be lost or repeated."""

import logging
import time
from functools import partial
from typing import Any

from django.db import transaction
from django.utils.functional import SimpleLazyObject
from django.utils.module_loading import import_string

logger = logging.getLogger(__name__)
# Every process of the host imports this module, and few of them need Celery.
current_app: Any = SimpleLazyObject(partial(import_string, "celery.current_app"))

_IMPATIENT = {"max_retries": 0, "socket_timeout": 0.5, "socket_connect_timeout": 0.5}
_SECONDS_BETWEEN_TRIES = 30
_silent_until = 0.0


def has_broker() -> bool:
    # With none set, Celery would try an AMQP server on this host.
    return bool(current_app.conf.broker_write_url or current_app.conf.broker_url)


def takes_tasks() -> bool:
    """Whether a task that is sent now gets run: by a worker or, in Celery's eager mode, here."""
    return has_broker() or bool(current_app.conf.task_always_eager)


def send(task: str, *args: int, countdown: float = 0, queue: str = "") -> None:
    """Queue a task of `mailclassifier.tasks` after commit. A broker's fault is only logged."""
    transaction.on_commit(partial(_send, f"mailclassifier.tasks.{task}", args, countdown, queue))


def _send(name: str, args: tuple[int, ...], countdown: float, queue: str) -> None:
    global _silent_until
    if current_app.conf.task_always_eager:
        # `send_task` ignores this setting. As with any eager task, there is no countdown.
        import_string(name).apply(args)
        return
    if not has_broker() or time.monotonic() < _silent_until:
        return
    options = current_app.conf.broker_transport_options | _IMPATIENT
    route: dict[str, Any] = {"queue": queue} if queue else {}
    try:
        with current_app.connection_for_write(
            connect_timeout=0.5, transport_options=options
        ) as connection:
            current_app.send_task(
                name,
                args,
                countdown=countdown or None,
                connection=connection,
                retry=False,
                ignore_result=True,
                **route,
            )
    except Exception as error:  # Each transport has errors of its own, and none may reach a page.
        _silent_until = time.monotonic() + _SECONDS_BETWEEN_TRIES
        logger.warning(
            "%s waits for the next tick: the broker gave %s.", name, type(error).__name__
        )
