"""Categories, rules and mailboxes, and deleting them."""

import pytest
from django.db import connection
from django.db.models.signals import post_delete, post_init
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from mailclassifier import api
from mailclassifier.models import Category, Email, Label, Learner, Mailbox, RawMessage, Rule
from mailclassifier.services.mail import deletion

from ..mail import note, receipt
from .conftest import act, url

pytestmark = pytest.mark.django_db


@pytest.fixture
def committed(django_capture_on_commit_callbacks):
    return lambda: django_capture_on_commit_callbacks(execute=True)


def category(slug):
    return Category.objects.get(slug=slug)


def test_a_category_is_created(admin_client, mailbox):
    data = {"name": "Work", "slug": "work", "colour": "#123456", "position": 5, "enabled": "on"}
    admin_client.post(url("category_add"), data | {"mailbox": mailbox.pk})
    assert category("work") in Category.objects.in_use(mailbox)
    page = admin_client.post(url("category_add"), data | {"slug": "travel"})
    assert "already has this slug" in page.text


def test_merging_moves_labels_and_rules(admin_client, mailbox):
    email = api.ingest(receipt(), mailbox)
    api.label(email, "shipping")
    Rule.objects.create(kind="subject", value="parcel", category=category("shipping"))
    chosen = [category("shipping"), category("travel"), category("billing")]
    act(admin_client, "category", "merge", chosen, into=chosen[2].pk, apply="")
    assert Label.objects.get().category == Rule.objects.get().category == chosen[2]
    assert set(category("billing").starter_classes) == {"shipping", "travel", "billing"}
    assert not Category.objects.filter(slug__in=["shipping", "travel"]).exists()


def test_a_site_category_is_not_merged_into_one_mailboxs(admin_client, mailbox):
    own = mailbox.categories.create(slug="own", name="Own")
    page = act(admin_client, "category", "merge", [category("travel")], into=own.pk, apply="")
    assert "valid choice" in page.text
    assert category("travel")


def test_switching_off_retags_and_switching_on_brings_it_back(admin_client, mailbox, committed):
    tag = api.ingest(receipt(), mailbox).category
    for action, has_tag in (("switch_off", False), ("switch_on", True)):
        with committed():
            act(admin_client, "category", action, [tag])
        assert (Email.objects.get().category == tag) is has_tag


def test_deleting_a_category_keeps_its_mail(admin_client, mailbox, committed):
    email = api.ingest(receipt(), mailbox)
    api.label(email, "travel")
    address = url("category_delete", category("travel").pk)
    page = admin_client.get(address)
    assert dict(page.context["model_count"]) == {"categories": 1, "labels": 1}
    assert "No mail is deleted" in page.text
    with committed():
        admin_client.post(address, {"post": "yes"})
    assert Email.objects.get().category.slug == "order-confirmation"


def test_a_rule_is_previewed_before_it_is_saved(admin_client, mailbox, committed):
    email = api.ingest(receipt(), mailbox)
    api.ingest(note(), mailbox)
    data = {"kind": "domain", "value": "lampworks.example", "enabled": "on"}
    page = admin_client.post(url("rule_preview"), data)
    assert page.context["preview"].emails == [email]
    assert "whole address" in admin_client.post(url("rule_preview"), data | {"kind": "sender"}).text
    assert not Rule.objects.exists()
    with committed():
        admin_client.post(url("rule_add"), data | {"category": category("travel").pk})
    assert Email.objects.get(pk=email.pk).category.slug == "travel"


def test_members_are_chosen_in_the_mailbox(admin_client, admin_user, mailbox):
    data = {"slug": mailbox.slug, "members": [admin_user.pk]}
    admin_client.post(url("mailbox_change", mailbox.pk), data)
    assert mailbox.members.get() == admin_user


@pytest.mark.parametrize("from_the_list", [False, True])
def test_a_mailbox_is_deleted_with_all_that_is_its_own(
    admin_client, version, mailbox, from_the_list
):
    mailbox.categories.create(slug="own", name="Own")
    kept = api.ingest(note(), "other")
    counts = dict(admin_client.get(url("mailbox_delete", mailbox.pk)).context["model_count"])
    assert (counts["emails"], counts["labels"], counts["model versions"]) == (24, 24, 1)
    if from_the_list:
        act(admin_client, "mailbox", "delete_selected", [mailbox], post="yes")
    else:
        admin_client.post(url("mailbox_delete", mailbox.pk), {"post": "yes"})
    assert Mailbox.objects.get() == kept.mailbox
    assert RawMessage.objects.get().email == kept
    assert Learner.objects.get().mailbox is None


def test_a_mailboxs_mail_is_not_loaded_to_delete_it(labelled, mailbox):
    made = []

    def note_it(instance, **kwargs):
        made.append(instance)

    post_init.connect(note_it, Email)
    deletion.delete_mailbox(mailbox)
    post_init.disconnect(note_it, Email)
    assert made == []
    assert not Email.objects.exists()


def test_a_hosts_receiver_hears_of_each_deleted_message(labelled, mailbox):
    heard = set()

    def note_it(instance, **kwargs):
        heard.add(instance.pk)

    post_delete.connect(note_it, Email)
    deletion.delete_mailbox(mailbox)
    post_delete.disconnect(note_it, Email)
    assert heard == {email.pk for email in labelled}


def test_the_sites_model_forgets_a_deleted_mailbox(labelled, mailbox):
    Mailbox.objects.update(shares_site_model=True)
    Learner.objects.update(due_at=None)
    deletion.delete_mailbox(Mailbox.objects.get())
    assert Learner.objects.get().due_at


def test_a_user_is_deleted_with_the_mailbox_that_they_own(admin_client, member, version):
    Mailbox.objects.update(owner=member)
    admin_client.post(reverse("admin:auth_user_delete", args=[member.pk]), {"post": "yes"})
    assert not Mailbox.objects.exists()


def test_a_deleted_users_labels_stay_in_a_mailbox_that_is_not_theirs(admin_client, member, mailbox):
    api.label(api.ingest(note(), mailbox), "travel", member)
    admin_client.post(reverse("admin:auth_user_delete", args=[member.pk]), {"post": "yes"})
    assert not mailbox.members.exists()
    assert Label.objects.get().by is None


def test_asking_before_a_deletion_loads_no_mail(admin_client, member, labelled, mailbox):
    Label.objects.update(by=member)
    with CaptureQueriesContext(connection) as captured:
        admin_client.get(url("mailbox_delete", mailbox.pk))
        admin_client.get(url("category_delete", category("garden").pk))
        admin_client.get(reverse("admin:auth_user_delete", args=[member.pk]))
    assert not [q["sql"] for q in captured if '"subject"' in q["sql"] or '"sketch"' in q["sql"]]
