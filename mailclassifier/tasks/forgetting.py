"""The hourly clearing out."""

from celery import shared_task

from ..services.mail import retention
from . import beat


@shared_task(ignore_result=True)
def forget() -> None:
    retention.run()


beat.every(3600, forget)
