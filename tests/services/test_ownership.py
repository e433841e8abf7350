"""A mailbox goes with a user only if they were made its owner and nobody else is a member."""

import pytest
from django.urls import reverse

from mailclassifier import api
from mailclassifier.models import Email, Mailbox

from ..mail import note

JOINS = {
    "add": lambda mailbox, user: mailbox.members.add(user),
    "from the user": lambda mailbox, user: user.mailclassifier_mailboxes.add(mailbox),
    "through another object": lambda mailbox, user: Mailbox.objects.get().members.add(user),
    "with no signal": lambda mailbox, user: Mailbox.members.through.objects.bulk_create(
        [Mailbox.members.through(mailbox=mailbox, user=user)]
    ),
}


@pytest.fixture
def ann(mailbox, django_user_model):
    api.ingest(note(), mailbox)
    return django_user_model.objects.create(username="ann")


@pytest.fixture
def bob(django_user_model):
    return django_user_model.objects.create(username="bob")


@pytest.fixture
def owned(mailbox, ann):
    mailbox.members.add(ann)
    mailbox.owner = ann
    mailbox.save()
    return mailbox


@pytest.mark.parametrize("join", JOINS)
def test_joining_makes_nobody_an_owner(mailbox, ann, join):
    JOINS[join](mailbox, ann)
    ann.delete()
    assert Email.objects.exists()


@pytest.mark.parametrize("join", JOINS)
def test_a_mailbox_with_another_member_outlives_its_owner(owned, ann, bob, join):
    JOINS[join](owned, bob)
    owned.save()
    ann.delete()
    assert Email.objects.get().mailbox.owner is None
    assert owned.members.get() == bob


def test_so_does_one_whose_owner_is_not_a_member(owned, ann, bob):
    owned.members.set([bob])
    ann.delete()
    assert Email.objects.exists()


def test_deleting_many_users_judges_each_mailbox_by_its_own_owner(
    owned, ann, bob, django_user_model
):
    Mailbox.objects.create(slug="bob", owner=bob).members.add(bob)
    Mailbox.objects.create(slug="team", owner=bob).members.add(bob, ann)
    django_user_model.objects.all().delete()
    assert Mailbox.objects.get().slug == "team"


@pytest.mark.parametrize("how", ["saved", "read", "refreshed", "deferred"])
def test_saving_a_stale_object_does_not_bring_an_owner_back(mailbox, ann, how):
    Mailbox.objects.update(owner=ann)
    if how == "saved":
        mailbox.owner = ann
        mailbox.save()
    elif how == "refreshed":
        mailbox.refresh_from_db()
    else:
        mailbox = Mailbox.objects.defer(*["owner"] * (how == "deferred")).get()
    assert mailbox.owner == ann
    Mailbox.objects.update(owner=None)
    mailbox.name = "Support"
    mailbox.save()
    assert Mailbox.objects.values_list("name", "owner").get() == ("Support", None)
    mailbox.owner = ann
    mailbox.save()
    assert Mailbox.objects.get().owner == ann


@pytest.mark.parametrize("is_chosen", [True, False])
def test_the_admin_stores_the_owner_that_was_chosen(admin_client, ann, bob, is_chosen):
    form = {"slug": "new", "members": [ann.pk], "owner": bob.pk if is_chosen else ""}
    admin_client.post(reverse("admin:mailclassifier_mailbox_add"), form)
    assert Mailbox.objects.get(slug="new").owner == (bob if is_chosen else None)


def test_the_admin_lists_only_the_mailboxes_that_would_go(admin_client, owned, ann, bob):
    Mailbox.objects.create(slug="the-team", owner=ann).members.add(ann, bob)
    page = admin_client.get(reverse("admin:auth_user_delete", args=[ann.pk]))
    assert dict(page.context["model_count"])["mailboxes"] == 1
    assert "the-team" not in page.text
    assert Mailbox.objects.filter(owner=ann).count() == 2
