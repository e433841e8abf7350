"""Importing what was uploaded in the inbox."""

from celery import shared_task

from ..models.upload import Upload
from ..services.jobs import queue
from ..services.mail import uploads
from ..sources.uploads import run
from . import beat


@shared_task(ignore_result=True)
def import_upload(upload_id: int) -> None:
    run(upload_id)


@shared_task(ignore_result=True)
def tick() -> None:
    """Queue again the uploads whose task was lost or whose worker died."""
    for upload_id in uploads.revive(Upload.objects.all()):
        queue.send("uploads.import_upload", upload_id)


beat.every(60, tick)
