"""Correcting and tidying, with no JavaScript."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailclassifier import api
from mailclassifier.models import Category, Email, Label, Rule

from .. import mail
from .conftest import accept, html, notice, texts, url

pytestmark = pytest.mark.usefixtures("member")
ORDER = "order-confirmation"


@pytest.fixture
def act(client):
    def post(name, emails, **fields):
        form = {"email": [email.pk for email in emails], **fields}
        return client.post(url(name, "robin"), form, follow=True)

    return post


def tags():
    return list(Email.objects.order_by("pk").values_list("category__slug", "decided_by"))


def test_a_correction_is_a_label_and_can_be_undone(client, act, receipts, member):
    before = tags()
    response = act("label", receipts[:2], category="billing")
    assert notice(response) == "Moved 2 messages to Billing."
    assert set(Label.objects.values_list("by", "source")) == {(member.pk, "inbox")}
    assert notice(accept(client, response, "Undo")) == "Undone."
    assert tags() == before
    assert not Label.objects.exists()


def test_undo_brings_back_the_earlier_label_as_it_was(client, act, receipts, admin_user):
    api.label(receipts[0], "travel", by=admin_user)
    fields = ("category", "by", "source", "created_at", "corrected")
    before = Label.objects.values(*fields).get()
    accept(client, act("label", receipts, category="billing"), "Undo")
    assert Label.objects.values(*fields).get() == before


def test_undo_restores_a_tag_that_the_model_would_no_longer_give(client, act, receipts):
    Email.objects.update(category=Category.objects.get(slug="travel"), sure=False)
    accept(client, act("label", receipts[:1], category="billing"), "Undo")
    assert set(Email.objects.values_list("category__slug", "sure")) == {("travel", False)}


def test_undo_leaves_a_later_decision_alone(client, act, receipts):
    response = act("label", receipts[:1], category="billing")
    api.label(receipts[0], "travel")
    assert notice(accept(client, response, "Undo")) == "That can no longer be undone."
    assert tags()[0] == ("travel", "label")


def test_similar_mail_moves_only_when_asked(client, act, receipts, mailbox):
    api.ingest(mail.advert(), mailbox)
    response = act("label", receipts[:1], category="billing")
    assert [slug for slug, _ in tags()] == ["billing", ORDER, ORDER, "promotion"]
    accept(client, response, "Also move these 2 similar messages")
    assert [slug for slug, _ in tags()] == ["billing", "billing", "billing", "promotion"]


def test_undoing_a_move_of_similar_mail_outlasts_retraining(client, act, receipts, mailbox):
    response = act("label", receipts[:1], category="billing")
    accept(client, accept(client, response, "Also move"), "Undo")
    for _ in range(2):
        api.train(mailbox)
    slugs = mailbox.emails.order_by("pk").values_list("category__slug", flat=True)
    assert list(slugs) == ["billing", "order-confirmation", "order-confirmation"]
    assert Label.objects.count() == 1


def test_always_for_this_sender_makes_a_rule_that_can_be_undone(client, act, receipts, mailbox):
    api.ingest(mail.advert(), mailbox)
    response = accept(client, act("label", receipts[:1], category="billing"), "Always")
    assert Rule.objects.values_list("kind", "value").get() == ("sender", "hello@lampworks.example")
    assert tags()[3] == ("billing", "rule")
    accept(client, response, "Undo")
    assert not Rule.objects.exists()
    assert tags()[3] == ("promotion", "model")


def test_confirming_labels_each_message_with_its_own_tag(act, receipts, mailbox):
    note = api.ingest(mail.note(), mailbox)
    assert notice(act("label", [receipts[0], note])) == "Confirmed 2 tags."
    given_labels = set(Label.objects.values_list("category__slug", "corrected"))
    assert given_labels == {(ORDER, False), ("personal", False)}


def test_a_rows_own_button_ignores_the_selection(act, receipts):
    act("label", receipts, only=receipts[1].pk)
    assert Label.objects.get().email == receipts[1]


def test_a_label_can_be_removed(act, receipts):
    api.label(receipts[0], "travel")
    act("unlabel", receipts[:1])
    assert tags()[0] == (ORDER, "model")


def test_mistakes_are_explained_and_change_nothing(act, receipts):
    assert notice(act("label", [], category="billing")) == "Select a message first."
    assert notice(act("label", receipts, category="gone")) == "That category is no longer in use."
    many = " ".join(map(str, range(1000)))
    assert notice(act("label", [], email=many)) == "Select 300 messages at most."
    Email.objects.update(category=None)
    assert notice(act("label", receipts)) == "There is no tag to confirm. Choose a category."
    assert not Label.objects.exists()


@given(name=st.sampled_from(["label", "unlabel", "undo", "mark", "delete"]), text=st.text())
def test_any_form_leads_back_to_this_site(client, name, text):
    form = dict.fromkeys(["email", "category", "token", "next", "list"], text)
    response = client.post(url(name, "robin"), form)
    assert response.url.startswith("/")
    assert not response.url.startswith("//")


@pytest.mark.parametrize("target", ["//else.example", "/\\else.example", "https://else.example"])
def test_next_cannot_leave_the_site(client, target):
    assert client.post(url("label", "robin"), {"next": target}).url == "/mailbox/robin/"


def test_marking_as_read_and_unread(act, receipts):
    act("mark", receipts, state="read")
    act("mark", receipts[:1], state="unread", next=receipts[0].get_absolute_url())
    assert list(Email.objects.filter(is_read=False)) == receipts[:1]


def test_deleting_asks_first(client, act, receipts):
    response = act("delete", receipts[:2])
    assert texts(response, "h1") == ["Delete 2 messages?"]
    assert Email.objects.count() == 3
    fields = html(response).css("#mc-confirm [name]")
    client.post(
        url("delete", "robin"), {f.attributes["name"]: f.attributes["value"] for f in fields}
    )
    assert list(Email.objects.all()) == receipts[2:]


def test_review_keeps_its_order_and_passes_over_what_was_settled(client, receipts):
    Email.objects.update(sure=False)
    first = client.get(url("review", "robin"), follow=True)
    assert texts(first, "#mc-step") == ["1 of 3"]
    api.label(receipts[1], "billing")
    again = client.get(url("review", "robin"), {"step": 1})
    assert texts(again, "h1") == texts(first, "h1")
    assert again.context["next_url"].endswith("step=3")
    assert "2 messages still need review" in client.get(url("review", "robin"), {"step": 4}).text
