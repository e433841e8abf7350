"""Deleted mail stays deleted, unless someone brings it back on purpose."""

from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from mailclassifier import api
from mailclassifier.models import DeletedMessage, Email, Mailbox
from mailclassifier.services.mail import deletion, retention

from ..mail import message
from ..sources.packing import run

RAWS = {subject: message(subject) for subject in ("gone", "kept")}


@pytest.fixture
def load(tmp_path, mailbox):
    """Imports the same folder each time, and gives what the command printed."""
    for name, raw in RAWS.items():
        (tmp_path / f"{name}.eml").write_bytes(raw)

    def again(*options, into="robin"):
        return "".join(run("mail_import", tmp_path, "--mailbox", into, *options))

    again()
    return again


def gone():
    return Email.objects.filter(subject="gone")


def subjects(slug="robin"):
    return sorted(Email.objects.filter(mailbox__slug=slug).values_list("subject", flat=True))


@pytest.mark.parametrize("how", ["object", "queryset", "inbox", "admin", "retention"])
def test_importing_again_leaves_it_out(load, how, client, member, admin_client, settings):
    email = gone().get()
    if how == "object":
        email.delete()
    elif how == "queryset":
        email.mailbox.emails.filter(pk=email.pk).delete()
    elif how == "inbox":
        address = reverse("mailclassifier:delete", args=["robin"])
        client.post(address, {"email": email.pk, "confirmed": 1})
    elif how == "admin":
        address = reverse("admin:mailclassifier_email_delete", args=[email.pk])
        admin_client.post(address, {"post": "yes"})
    else:
        settings.MAILCLASSIFIER = {"RETENTION_DAYS": 1}
        gone().update(stored_at=timezone.now() - timedelta(days=2))
        retention.expire_mail()
    assert "Deleted earlier, and left out: 1" in load()
    assert subjects() == ["kept"]


@pytest.mark.parametrize("how", ["upload", "option", "delivery"])
def test_it_can_be_brought_back_and_deleted_again(load, how, client, member):
    gone().delete()
    if how == "upload":
        file = SimpleUploadedFile("gone.eml", RAWS["gone"])
        client.post(reverse("mailclassifier:upload", args=["robin"]), {"files": file})
    elif how == "option":
        load("--include-deleted")
    else:
        api.ingest(RAWS["gone"], "robin")
    assert subjects() == ["gone", "kept"]
    assert "Duplicates: 2" in load()
    gone().delete()
    load()
    assert subjects() == ["kept"]


def test_another_mailbox_still_gets_it(load):
    gone().delete()
    load(into="sam")
    assert subjects("sam") == ["gone", "kept"]


@pytest.mark.parametrize("delete", [Mailbox.delete, deletion.delete_mailbox])
def test_only_a_hash_is_kept_and_it_goes_with_the_mailbox(load, mailbox, delete):
    email = gone().get()
    gone().delete()
    [kept] = DeletedMessage.objects.values()
    assert kept == {"id": kept["id"], "mailbox_id": mailbox.pk, "fingerprint": email.fingerprint}
    delete(mailbox)
    email.delete()
    assert not DeletedMessage.objects.exists()


def test_the_manager_cannot_delete_everything():
    assert not hasattr(Email.objects, "delete")
