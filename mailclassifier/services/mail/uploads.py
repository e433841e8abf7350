"""Keeping uploaded files until they are imported, and deciding who imports them."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from tempfile import TemporaryFile
from typing import IO

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ... import conf
from ...engine.parsing.message import one_line
from ...models import Mailbox
from ...models.upload import Upload, UploadChunk

CHUNK_BYTES = 2 << 20
MOST_ATTEMPTS = 3
_SILENCE = timedelta(minutes=2)
_KEPT_FOR = timedelta(days=7)


class UploadRefused(ValueError):
    """The text tells the reader why."""


def too_large() -> str:
    text = _("An upload can be %d MB at most. Split it, or compress it as .zip.")
    return text % conf.settings().UPLOAD_LIMIT_MB


def store(
    mailbox: Mailbox, files: "Sequence[UploadedFile[bytes]]", labels_from_folders: bool
) -> Upload:
    """Raises `UploadRefused`."""
    if not files:
        raise UploadRefused(_("Choose at least one file."))
    size = sum(file.size or 0 for file in files)
    if size > conf.settings().UPLOAD_LIMIT_MB << 20:
        raise UploadRefused(too_large())
    names = [one_line(file.name or "")[:255] for file in files]
    with transaction.atomic():
        upload = mailbox.uploads.create(
            first_name=names[0],
            file_count=len(files),
            size=size,
            labels_from_folders=labels_from_folders,
        )
        for number, file in enumerate(files):
            # An empty file gets a chunk too, so that it is reported and not just missed.
            for _start in range(0, file.size or 1, CHUNK_BYTES):
                content = file.read(CHUNK_BYTES)
                upload.chunks.create(file_number=number, file_name=names[number], content=content)
        old = mailbox.uploads.filter(touched_at__lt=timezone.now() - _KEPT_FOR)
        old.filter(status__in=[Upload.Status.DONE, Upload.Status.FAILED]).delete()
    return upload


def claim(upload_id: int) -> Upload | None:
    """The upload, if it is waiting and nobody else was quicker."""
    row = Upload.objects.filter(pk=upload_id)
    won = row.filter(status=Upload.Status.WAITING).update(
        status=Upload.Status.RUNNING, touched_at=timezone.now(), attempts=F("attempts") + 1
    )
    return row.select_related("mailbox").first() if won else None


def files_of(upload: Upload) -> Iterator[tuple[str, IO[bytes]]]:
    """Each file's name and content, which is on disk until the next is asked for."""
    chunks = upload.chunks.order_by("pk")
    for number in range(upload.file_count):
        with TemporaryFile() as file:
            for pk in list(chunks.filter(file_number=number).values_list("pk", flat=True)):
                chunk = UploadChunk.objects.get(pk=pk)
                file.write(chunk.content)
            file.seek(0)
            yield chunk.file_name, file


def record(upload: Upload) -> bool:
    """Save the progress. False if the upload is gone, or has been handed to another process."""
    fields = ("status", "bytes_read", "added", "duplicates", "refused", "skipped", "problems")
    with transaction.atomic():
        is_ours = Upload.objects.filter(pk=upload.pk, attempts=upload.attempts).update(
            touched_at=timezone.now(), **{name: getattr(upload, name) for name in fields}
        )
        if is_ours and not upload.is_pending:
            upload.chunks.all().delete()
    return bool(is_ours)


def revive(uploads: QuerySet[Upload]) -> list[int]:
    """Mark as waiting those whose task was lost or whose process died, and give their ids."""
    silent = uploads.filter(
        status__in=[Upload.Status.WAITING, Upload.Status.RUNNING],
        touched_at__lt=timezone.now() - _SILENCE,
    )
    if ids := list(silent.values_list("pk", flat=True)):
        silent.filter(pk__in=ids).update(status=Upload.Status.WAITING, touched_at=timezone.now())
    return ids
