"""The mail list, labelling, and discovered groups."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from mailclassifier import api
from mailclassifier.admin import long_lists
from mailclassifier.admin.mail import EmailAdmin
from mailclassifier.models import Email, Label

from ..mail import message, note, receipt
from .conftest import SECRET, act, mail_of, url

pytestmark = pytest.mark.django_db
MAIL = "email_changelist"


def listed(client, **query):
    return list(client.get(url(MAIL), query).context["cl"].result_list)


@pytest.mark.parametrize("in_one_mailbox", [False, True])
def test_paging_reaches_every_message_once(
    admin_client, labelled, mailbox, monkeypatch, in_one_mailbox
):
    monkeypatch.setattr(EmailAdmin, "list_per_page", 5)
    query, seen = f"?mailbox={mailbox.pk}" if in_one_mailbox else "?", []
    while query:
        with CaptureQueriesContext(connection) as captured:
            page = admin_client.get(url(MAIL) + query).context["cl"]
        reads = [q["sql"] for q in captured if 'FROM "mailclassifier_email"' in q["sql"]]
        assert all("LIMIT" in sql and "OFFSET" not in sql for sql in reads)
        seen += page.result_list
        query = page.older_link
    assert seen == labelled[::-1]


def test_search_and_filters(admin_client, labelled, mailbox):
    other = api.ingest(note(), "other")
    garden = labelled[::2][::-1]
    assert listed(admin_client, q=SECRET) == garden
    assert listed(admin_client, category=garden[0].category_id, mailbox=mailbox.pk) == garden
    assert listed(admin_client, decided="unsure") == [other]
    assert listed(admin_client, mailbox=other.mailbox_id) == [other]
    assert listed(admin_client, mailbox=999_999) == []


def test_anything_in_the_url_gives_a_page(admin_client, version):
    names = st.sampled_from(["q", "after", "mailbox", "category", "cell", "decided", "o", "p"])
    values = st.text(max_size=12) | st.from_regex(
        r"[on]?[0-9]{1,22}([-_][0-9]){0,2}", fullmatch=True
    )

    @given(st.dictionaries(names, values, max_size=3))
    def check(query):
        assert admin_client.get(url(MAIL), query).status_code in (200, 302)

    check()


def test_mail_stays_text(admin_client, mailbox):
    markup = "<img src=x onerror=alert(1)>"
    email = api.ingest(message(markup, markup, files=[(markup, "text/plain", b"x")]), mailbox)
    mailbox.categories.create(slug="odd", name=markup)
    api.label(email, "odd")
    pages = [
        admin_client.get(url(MAIL)),
        admin_client.get(url("email_change", email.pk)),
        admin_client.get(url("label_changelist")),
        admin_client.get(url("overview_of", mailbox.pk)),
        admin_client.post(url("rule_preview"), {"kind": "subject", "value": "onerror"}),
        act(admin_client, "email", "label", [email]),
    ]
    for page in pages:
        assert "&lt;img" in page.text
        assert markup not in page.text


def test_bulk_labelling_spans_mailboxes(admin_client, admin_user, mailbox):
    mailbox.categories.create(slug="own", name="Own")
    emails = [api.ingest(receipt(), mailbox), api.ingest(note(), "other")]
    assert (
        "valid choice" in act(admin_client, "email", "label", emails, category="own", apply="").text
    )
    assert not Label.objects.exists()
    act(admin_client, "email", "label", emails, category="travel", apply="")
    given = Label.objects.values_list("category__slug", "by", "source")
    assert list(given) == [("travel", admin_user.pk, "admin")] * 2


def test_select_all_keeps_to_the_search_and_to_a_limit(admin_client, labelled, monkeypatch):
    monkeypatch.setattr(long_lists, "MOST_AT_ONCE", 12)
    every = {"select_across": "1", "index": "0"}
    page = act(admin_client, "email", "delete_selected", labelled[:1], post="yes", **every)
    assert "at most 12" in page.text
    assert Email.objects.count() == len(labelled)
    page = act(admin_client, "email", "label", labelled[:1], f"?q={SECRET}", **every)
    assert set(page.context["chosen"]) == set(labelled[::2])


def test_a_message_is_labelled_from_its_page_and_unlabelled_from_the_list(admin_client, mailbox):
    email = api.ingest(receipt(), mailbox)
    page = admin_client.post(url("email_label", email.pk), {"category": "nothing"}, follow=True)
    assert "Choose a category" in page.text
    admin_client.post(url("email_label", email.pk), {"category": "travel"})
    assert Email.objects.get().category.slug == "travel"
    act(admin_client, "label", "delete_selected", Label.objects.all(), post="yes")
    assert Email.objects.get().category == email.category


def test_a_discovered_group_becomes_a_category(admin_client, mailbox):
    garden = {api.ingest(mail_of("garden", number), mailbox).pk for number in range(5)}
    for number in range(5):
        api.ingest(mail_of("choir", number), mailbox)
    address = url("mailbox_groups", mailbox.pk)
    groups = admin_client.get(address).context["groups"]
    assert garden in [{email.pk for email in group.emails} for group, _ in groups]
    stranger = api.ingest(note(), "other")
    admin_client.post(address, {"name": "Allotment", "email": [*garden, stranger.pk]})
    assert (
        set(mailbox.categories.get(name="Allotment").labels.values_list("email", flat=True))
        == garden
    )


@pytest.mark.parametrize(
    ("name", "ticked", "words"),
    [
        (" ", True, "Give the category a name"),
        ("New", False, "Tick"),
        ("Off", True, "switched off"),
    ],
)
def test_a_bad_group_changes_nothing(admin_client, mailbox, name, ticked, words):
    mailbox.categories.create(slug="off", name="Off", enabled=False)
    email = api.ingest(note(), mailbox)
    data = {"name": name, "email": [email.pk] if ticked else ["x"]}
    assert words in admin_client.post(url("mailbox_groups", mailbox.pk), data, follow=True).text
    assert (mailbox.categories.count(), Label.objects.count()) == (1, 0)


@pytest.mark.parametrize("overtaken", [1, 2])
def test_a_group_says_what_it_did_not_label(admin_client, mailbox, overtaken):
    emails = [api.ingest(note(), mailbox) for _ in range(2)]
    for email in emails[:overtaken]:
        api.label(email, "travel")
    data = {"name": "Friends", "email": [email.pk for email in emails]}
    page = admin_client.post(url("mailbox_groups", mailbox.pk), data, follow=True).text
    assert f"{overtaken} ticked message" in page
    assert ("labelled Friends" in page) == mailbox.categories.exists() == (overtaken == 1)


def test_a_relabel_from_a_cell_outlasts_its_version(admin_client, version):
    cell = version.report["confusion"][0]
    query = f"?cell={version.pk}-{cell['label']}-{cell['tag']}"
    email = admin_client.get(url(MAIL) + query).context["cl"].result_list[0]
    other = "choir" if email.category.slug == "garden" else "garden"
    version.delete()
    before = list(Label.objects.values())
    every = {"select_across": "1", "category": other, "apply": ""}
    assert (
        "Nothing was changed" in act(admin_client, "email", "label", [email], query, **every).text
    )
    assert list(Label.objects.values()) == before
    page = act(admin_client, "email", "label", [email], query, category=other, apply="").text
    assert "1 message is labelled" in page
    assert "no longer kept" in page
    assert Label.objects.get(email=email).category.slug == other


def test_an_action_reaches_rows_that_left_the_list_and_counts_deleted_ones(admin_client, mailbox):
    emails = [api.ingest(receipt(number), mailbox) for number in range(2)]
    Email.objects.update(sure=True)
    Email.objects.filter(pk=emails[1].pk).delete()
    form = {"category": "travel", "apply": ""}
    page = act(admin_client, "email", "label", emails, "?decided=unsure", **form).text
    assert "1 message is labelled Travel" in page
    assert "deleted since: 1 of" in page
    page = act(admin_client, "email", "label", emails[1:], **form).text
    assert "deleted since: 1 of" in page
    assert "labelled Travel" not in page


def test_nothing_is_called_queued_when_there_is_no_broker(admin_client, learner):
    page = act(admin_client, "learner", "retrain", [learner]).text
    assert "No Celery broker" in page
    assert "Training is queued" not in page
