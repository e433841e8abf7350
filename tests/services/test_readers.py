"""Readers who correct some errors and confirm nothing, over time, on invented mail."""

import random
from functools import cache

import pytest

from mailclassifier import api
from mailclassifier.conf import ALGORITHMS
from mailclassifier.engine.starter import data
from mailclassifier.models import Mailbox

from ..mail import message
from .desk import demo, settled, tag

OPENINGS = (
    "Dear friend, I am writing about a confidential transfer",
    "Congratulations, your address has won our lottery",
    "Hi, lose weight fast with no diet",
    "Your invoice is overdue and the amount is due today",
    "Your parcel is held until a fee is paid",
    "Your account will be closed unless you verify it",
)
JUNK = [
    "bitcoin",
    "wallet",
    "guaranteed",
    "million",
    "beneficiary",
    "miracle",
    "pills",
    "casino",
    "jackpot",
    "barrister",
    "urgent",
    "inheritance",
    "riskfree",
    "herbal",
    "winnings",
    "secret",
    "millionaire",
    "wire",
    "overnight",
    "debt",
]


def spam(chance):
    opening, name = chance.choice(OPENINGS), f"{chance.getrandbits(30):x}"
    text = f"{opening}. {' '.join(chance.sample(JUNK, 7))}! Click http://{name}.example now!"
    return message(" ".join(opening.split()[-4:]), text, f"{name}@{name}.example")


@cache
def good_mail():
    """The starter's examples that it was not trained on."""
    examples = [e for e in data.examples() if e.held_out and e.language == "en"]
    return [(message(e.subject, e.body, e.sender), e.category) for e in examples]


def stream(seed):
    chance = random.Random(seed)
    mail = [*good_mail(), *((spam(chance), "spam") for _ in range(130))]
    return chance.sample(mail, len(mail))


def read(mail, mailbox, corrects, algorithm=None):
    """Each message's tag on arrival. A run follows every 90."""
    tags = []
    for count, (raw, category) in enumerate(mail, 1):
        email = api.ingest(raw, mailbox)
        tags.append(email.category.slug)
        if tags[-1] != category and corrects(category):
            api.label(email, category)
        if count % 90 == 0:
            run = api.train(mailbox, algorithm)
            assert run.status == "released", run.summary
    return tags


def score(mail, tags):
    """More right than the starter, good mail in Spam, and the share of spam that is caught."""
    pairs = list(zip(mail, tags, strict=True))[-len(mail) * 3 // 10 :]
    good = [(raw, category, given) for (raw, category), given in pairs if category != "spam"]
    caught = [given == "spam" for (_, category), given in pairs if category == "spam"]
    return (
        sum((given == right) - (tag(raw, None)[0] == right) for raw, right, given in good),
        sum(given == "spam" for *_, given in good),
        sum(caught) / len(caught),
    )


@pytest.mark.parametrize(
    ("reader", "least_caught"), [("every error", 0.8), ("only spam", 0.75), ("a third", 0.5)]
)
def test_corrections_catch_spam_and_spoil_nothing(mailbox, reader, least_caught):
    chance, mail = random.Random(1), stream(0)
    corrects = {
        "every error": lambda category: True,
        "only spam": lambda category: category == "spam",
        "a third": lambda category: chance.random() < 1 / 3,
    }[reader]
    gain, lost, caught = score(mail, read(mail, mailbox, corrects))
    assert (gain >= -1, lost, caught >= least_caught) == (True, 0, True), (gain, lost, caught)


@pytest.mark.parametrize("algorithm", ["naive_bayes", "decision_tree"])
def test_other_algorithms_are_as_safe(mailbox, algorithm):
    mail = stream(1)
    gain, lost, caught = score(mail, read(mail, mailbox, "spam".__eq__, algorithm))
    assert (gain >= -1, lost, caught >= 0.75) == (True, 0, True), (gain, lost, caught)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("stored", [0, 10])
def test_with_little_other_mail_stored_good_mail_stays_out_of_spam(mailbox, algorithm, stored):
    chance = random.Random(0)
    for raw, _ in chance.sample(good_mail(), stored):
        api.ingest(raw, mailbox)
    for _ in range(40):
        api.label(api.ingest(spam(chance), mailbox), "spam")
    api.train(mailbox, algorithm)
    tags = api.classify_many([raw for raw, _ in good_mail()], mailbox)
    assert "spam" not in {found.category for found in tags}


def test_one_mailboxs_spam_does_not_spoil_those_that_share_its_model(db):
    marker, other = (Mailbox.objects.create(slug=s, shares_site_model=True) for s in "ab")
    chance, stored = random.Random(0), [api.ingest(raw, other) for raw, _ in good_mail()[::2]]
    for _ in range(40):
        api.label(api.ingest(spam(chance), marker), "spam")
    assert api.train().status == "released"
    assert "spam" not in {settled(email)[0] for email in stored}
    assert "spam" not in {tag(raw, None)[0] for raw, _ in good_mail()[1::2]}
    assert sum(tag(spam(chance), other)[0] == "spam" for _ in range(20)) >= 15


def test_mail_of_a_switched_off_category_does_not_go_to_spam(mailbox):
    mailbox.hidden_categories.set(api.Category.objects.filter(slug__in=["travel", "billing"]))
    chance = random.Random(0)
    demo(mailbox)
    for _ in range(20):
        api.label(api.ingest(spam(chance), mailbox), "spam")
    assert api.train(mailbox).status == "released"
    assert "spam" not in {tag(raw, mailbox)[0] for raw, _ in good_mail()}


def flight(number):
    airline = ("Skylark", "Boreal", "Zephyr", "Meridian", "Condorline", "Aurora")[number]
    return message(
        f"Your {airline} flight is confirmed",
        f"Thank you for flying {airline}. Your flight departs from terminal {number + 1} at 09:40."
        " Check in online and bring your boarding pass to the gate. One cabin bag is included.",
        f"{airline} <booking@{airline.lower()}.example>",
    )


def other_travel():
    stays = [
        (f"Your stay at the {name} is confirmed", "Check-in is from 15:00. Double room, 2 nights.")
        for name in ("Alder Hotel", "Birch Inn", "Cedar Lodge")
    ]
    trains = [
        (f"Your train ticket to {town}", "Your train departs at 09:40 from platform 2, coach C.")
        for town in ("Lyon", "Leeds", "Linz")
    ]
    return [
        message(subject, f"Thank you for your booking. {text}", f"booking@travel{number}.example")
        for number, (subject, text) in enumerate(stays + trains)
    ]


@pytest.mark.parametrize("is_stored", [True, False])
def test_a_category_for_flights_leaves_hotels_and_trains(mailbox, is_stored):
    flights = mailbox.categories.create(slug="flights", name="Flights")
    for raw in other_travel() if is_stored else ():
        api.ingest(raw, mailbox)
    for number in range(5):
        api.label(api.ingest(flight(number), mailbox), flights)
    assert api.train(mailbox).status == "released"
    assert {tag(raw, mailbox)[0] for raw in other_travel()} == {"travel"}
    if is_stored:
        assert tag(flight(5), mailbox)[0] == "flights"


def test_needs_review_does_not_refill(mailbox):
    labels = {api.ingest(raw, mailbox).pk: category for raw, category in good_mail()}
    unsure = mailbox.emails.filter(sure=False)
    waiting = list(unsure.all())
    assert len(waiting) > 20
    for count, email in enumerate(waiting, 1):
        api.label(email, labels[email.pk])
        if count % 15 == 0 or count == len(waiting):
            assert api.train(mailbox).status == "released"
    assert unsure.count() <= 1


@pytest.mark.parametrize("kept", [None, ["personal"]])
def test_folders_that_each_hold_one_kind_of_mail_are_learnt(mailbox, kept):
    if kept:
        mailbox.hidden_categories.set(api.Category.objects.exclude(slug__in=kept))
    unseen = []
    for kind, name in {"billing": "bills", "travel": "trips", "shipping": "parcels"}.items():
        folder = mailbox.categories.create(slug=name, name=name)
        mail = [
            message(e.subject, e.body, e.sender)
            for e in data.examples()
            if (e.category, e.language) == (kind, "en")
        ]
        mail = random.Random(0).sample(mail, 60)
        for raw in mail[:40]:
            api.label(api.ingest(raw, mailbox), folder)
        unseen += [(raw, name) for raw in mail[40:]]
    assert api.train(mailbox).status == "released"
    right = sum(tag(raw, mailbox)[0] == name for raw, name in unseen)
    assert right >= 0.7 * len(unseen)


def test_one_mailboxs_own_category_leaves_the_others_mail_sure(db):
    flier, other = (Mailbox.objects.create(slug=s, shares_site_model=True) for s in "ab")
    flights = flier.categories.create(slug="flights", name="Flights")
    for raw in other_travel():
        api.ingest(raw, flier)
    for number in range(5):
        api.label(api.ingest(flight(number), flier), flights)
    api.train()
    theirs = api.classify(flight(5), other)
    assert (tag(flight(5), flier)[0], theirs.category, theirs.sure) == ("flights", "travel", True)
