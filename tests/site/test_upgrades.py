"""What migrations make of the rows that 0.1.0 stored."""

import pytest
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from mailclassifier.models import DeletedMessage, IndexPurge, Mailbox

RELEASED = ("mailclassifier", "0002_search_index")


def upgrade():
    call_command("migrate", verbosity=0)


@pytest.fixture
def old(transactional_db):
    """Takes the database back to 0.1.0, and gives the manager of a model as it was then."""
    call_command("migrate", *RELEASED, verbosity=0)
    loader = MigrationLoader(connection)
    apps = loader.project_state([RELEASED, *loader.graph.leaf_nodes("auth")]).apps
    labels = {"User": settings.AUTH_USER_MODEL}
    yield lambda name: apps.get_model(labels.get(name, f"mailclassifier.{name}")).objects
    upgrade()


def test_mail_from_imap_that_was_deleted_stays_deleted_and_leaves_the_index(old):
    mailbox = old("Mailbox").create(slug="robin")
    for _copy in range(2):
        old("ImapCopy").create(mailbox=mailbox, fingerprint="a" * 64)
    upgrade()
    assert list(DeletedMessage.objects.values_list("mailbox", "fingerprint")) == [
        (mailbox.pk, "a" * 64)
    ]
    assert IndexPurge.objects.exists()


def test_only_owners_that_were_certainly_chosen_stay(old, django_user_model):
    ann, bob = (old("User").create(username=name) for name in ("ann", "bob"))
    for slug, members in {"first": [ann], "team": [ann, bob], "left": []}.items():
        old("Mailbox").create(slug=slug, owner=ann, has_had_members=True).members.set(members)
    old("Mailbox").create(slug="chosen", owner=ann)
    upgrade()
    assert Mailbox.objects.get(owner=ann.pk).slug == "chosen"
    django_user_model.objects.get(pk=ann.pk).delete()
    assert [mailbox.slug for mailbox in Mailbox.objects.all()] == ["first", "left", "team"]
