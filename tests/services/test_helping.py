"""The review queue, likely wrong labels, and discovery."""

import pytest

from mailclassifier import api
from mailclassifier.models import Category, Email
from mailclassifier.services import categories, discovery, review

from ..mail import advert, note, receipt
from .desk import WORDS, about, learner, tag, teach


def test_the_queue_has_one_of_each_kind_first_and_the_commonest_before_those(mailbox):
    receipts = [api.ingest(receipt(number), mailbox) for number in range(3)]
    people = [api.ingest(note(sender=f"{name}@gmail.com"), mailbox) for name in ("ann", "bo")]
    api.ingest(note(), "other")
    Email.objects.update(sure=False, confidence=0.5)
    api.ingest(advert(), mailbox)
    assert review.queue(mailbox) == [receipts[2], *people[::-1], receipts[1], receipts[0]]
    api.label(receipts[2], "billing")
    assert receipts[2] not in review.queue(mailbox)


@pytest.mark.parametrize("remedy", ["relabel", "confirm", "delete", "hide", "merge"])
def test_a_wrong_label_is_suspected_until_it_is_dealt_with(desk, remedy):
    teach(desk, "garden", "kitchen", count=14)
    wrong = api.label(api.ingest(about("garden"), desk), "kitchen")
    assert review.suspects(learner(desk)) == []
    api.train(desk, "naive_bayes")
    [suspect] = review.suspects(learner(desk))
    garden = Category.objects.get(slug="garden")
    assert (suspect.label, suspect.suggestion) == (wrong, garden)
    {
        "relabel": lambda: api.label(wrong.email, garden),
        "confirm": lambda: api.label(wrong.email, "kitchen"),
        "delete": wrong.email.delete,
        "hide": lambda: desk.hidden_categories.add(garden),
        "merge": lambda: categories.merge(wrong.category, garden),
    }[remedy]()
    assert review.suspects(learner(desk)) == []


def test_a_discovered_group_is_named_by_its_words_and_becomes_a_category(desk, member):
    assert discovery.discover(desk) == []
    music = {api.ingest(about("music"), desk) for _ in range(6)}
    for number in range(5):
        api.ingest(receipt(number), desk)
    foreign, labelled = api.ingest(about("music"), "other"), desk.labels.first().email
    group, _ = discovery.discover(desk)
    assert set(group.emails) == music
    assert set(group.words) & set(WORDS["music"].split())
    chosen = [email.pk for email in (*music, foreign, labelled)]
    band = discovery.adopt(desk, "The band", chosen, member)
    assert (band.mailbox, {label.email for label in band.labels.all()}) == (desk, music)
    api.train(desk)
    assert tag(about("music"), desk)[0] == "the-band"


def test_a_label_that_is_kept_is_not_suspected_again(desk):
    teach(desk, "garden", "kitchen", count=14)
    odd = api.label(api.ingest(about("garden"), desk), "kitchen")
    api.train(desk, "naive_bayes")
    assert len(review.suspects(learner(desk))) == 1
    api.label(odd.email, "kitchen")
    api.train(desk, "naive_bayes")
    assert review.suspects(learner(desk)) == []
