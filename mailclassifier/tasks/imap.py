"""Polling IMAP accounts."""

from celery import shared_task

from ..services.jobs import queue
from ..sources.imap import syncing
from . import beat

TICK_SECONDS = 30


@shared_task(ignore_result=True)
def tick() -> None:
    for account_id in syncing.due().order_by("due_at").values_list("pk", flat=True):
        queue.send("imap.poll", account_id)


@shared_task(ignore_result=True)
def poll(account_id: int) -> None:
    # A long first sync goes in turns, so that other work gets the worker between them.
    if syncing.poll(account_id):
        queue.send("imap.poll", account_id)


beat.every(TICK_SECONDS, tick)
