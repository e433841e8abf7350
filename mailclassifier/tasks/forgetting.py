"""The hourly clearing out."""

from celery import shared_task

from ..services import forgetting
from . import beat


@shared_task(ignore_result=True)
def forget() -> None:
    forgetting.run()


beat.every(3600, forget)
