"""Files as mail programs and archivers write them, and running the commands on them."""

import io
import re
import stat
import tarfile
import zipfile
from pathlib import Path
from typing import NamedTuple

from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from mailclassifier.services.mail import uploads
from mailclassifier.sources.uploads import run as run_upload

AWKWARD_FILES = Path(__file__).parent / "awkward_files"
SEPARATOR = b"From ann@example.org Tue Mar 10 09:14:00 2026\n"


class Output(NamedTuple):
    out: str
    err: str


class Link(NamedTuple):
    """In the place of a file's content. A hard link's target is a path from the archive's top."""

    target: str
    kind: bytes = tarfile.SYMTYPE


def run(command, *arguments):
    out, err = io.StringIO(), io.StringIO()
    call_command(command, *map(str, arguments), stdout=out, stderr=err)
    return Output(out.getvalue(), err.getvalue())


def mail_import(*arguments, mailbox="robin"):
    return run("mail_import", *arguments, "--mailbox", mailbox)


def as_mbox(*raws, separator=SEPARATOR):
    return b"".join(separator + re.sub(rb"\n(>*From )", rb"\n>\1", raw) + b"\n" for raw in raws)


def as_zip(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            if isinstance(content, Link):
                member = zipfile.ZipInfo(name)
                member.external_attr = (stat.S_IFLNK | 0o777) << 16
                archive.writestr(member, content.target)
            else:
                archive.writestr(name, content)
    return packed.getvalue()


def as_tar(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, Link):
                member.linkname, member.type = content
                archive.addfile(member)
            else:
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            (folder / name).symlink_to(content.target)
        else:
            (folder / name).write_bytes(content)
    return folder


def upload(mailbox, files, labels_from_folders=False):
    """The finished `Upload` of these files."""
    files = [SimpleUploadedFile(*file) for file in files.items()]
    stored = uploads.store(mailbox, files, labels_from_folders)
    run_upload(stored.pk)
    stored.refresh_from_db()
    return stored


def originals(mailbox):
    return sorted(email.raw for email in mailbox.emails.all())


def labels(mailbox):
    """Each message's subject, with the name of the category that it is labelled with, if any."""
    return dict(mailbox.emails.values_list("subject", "label__category__name"))
