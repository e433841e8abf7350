"""A site's own categories, with the sentence encoder."""

import pytest

from mailclassifier import api
from mailclassifier.models import Category, MessageVector
from mailclassifier.services.learning import training
from mailclassifier.services.tagging import encoding

from ..mail import advert, message, receipt
from .desk import demo, learner, settled

TICKETS = {
    "refunds": ["I want my money back", "Please return my payment", "Can I be reimbursed?"],
    "sign-in": ["I forgot my password", "My login does not work", "I am locked out of my account"],
    "delivery": ["Where is my parcel?", "The courier never came", "My package is late"],
}
UNSEEN = {
    "Could you credit the purchase back to my card?": "refunds",
    "The site rejects my username and passcode": "sign-in",
    "The shipment has not arrived": "delivery",
}


@pytest.fixture
def helpdesk(mailbox):
    Category.objects.all().delete()
    for slug, description in {
        "refunds": "The customer wants their money back",
        "sign-in": "Trouble with logging in or a password",
        "delivery": "A parcel is late or lost",
    }.items():
        Category.objects.create(slug=slug, name=slug.title(), description=description)
    return mailbox


def teach(mailbox):
    for slug, texts in TICKETS.items():
        for text in texts:
            api.label(api.ingest(message("", text, f"a@{len(text)}{slug}.example"), mailbox), slug)
    run = api.train(mailbox)
    assert run.status == "released", run.summary


def tags(mailbox):
    return {text: api.classify_text("", text, mailbox=mailbox).category for text in UNSEEN}


def test_descriptions_sort_mail_before_any_label(helpdesk, encoder):
    assert tags(helpdesk) == tags(None) == UNSEEN
    clear = api.classify_text("", "My parcel is late, is it lost?")
    assert clear.sure
    assert "description" in str(clear.reasons[0])


def test_without_an_encoder_descriptions_decide_nothing(helpdesk):
    assert set(tags(helpdesk).values()) == {None}


def test_a_new_description_sorts_stored_mail_again(helpdesk, encoder):
    email = api.ingest(message("", "The app crashes when I open it"), helpdesk)
    assert not email.sure
    Category.objects.create(slug="bugs", name="Bugs", description="The app crashes or freezes")
    assert settled(email) == ("bugs", "model")


@pytest.mark.parametrize("trained", [False, True])
def test_mail_that_fits_no_category_is_unsure(helpdesk, encoder, trained):
    if trained:
        teach(helpdesk)
    strays = [advert(), message("Recipe", "Whisk three eggs with sugar and bake for an hour.")]
    assert not any(found.sure for found in api.classify_many(strays, helpdesk))


def test_a_few_labels_place_mail_that_shares_no_word_with_them(helpdesk, encoder):
    teach(helpdesk)
    assert tags(helpdesk) == UNSEEN


def test_a_message_is_encoded_once(helpdesk, encoder, monkeypatch):
    teach(helpdesk)
    api.ingest(message("", "Still no sign of my order"), helpdesk)
    assert MessageVector.objects.count() == helpdesk.emails.count()
    monkeypatch.setattr(
        type(encoder), "encode", lambda self, texts: texts and pytest.fail(texts[0])
    )
    assert api.train(helpdesk).status == "released"


def test_a_missing_encoder_leads_to_words_alone_and_a_retrain(helpdesk, encoder, settings):
    teach(helpdesk)
    assert not training.due().exists()
    settings.MAILCLASSIFIER = {"ENCODER": ""}
    assert not api.classify_text("", "I forgot my password", mailbox=helpdesk).sure
    assert training.train_if_due(training.due().get().pk).status == "released"
    assert api.classify_text("", "I forgot my password", mailbox=helpdesk).category == "sign-in"


def test_the_default_categories_never_load_the_encoder(mailbox, encoder, monkeypatch):
    monkeypatch.setattr(encoding, "current", pytest.fail)
    demo(mailbox)
    api.label(api.ingest(receipt(), mailbox), "billing")
    api.label(api.ingest(advert(), mailbox), "spam")
    assert api.train(mailbox).status == "released"
    assert learner(mailbox).released
    assert not MessageVector.objects.exists()
