"""Text that is stored without ever having been mail."""

import email.policy
from datetime import UTC, date, datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mailclassifier import api
from mailclassifier.engine.features.extraction import extract
from mailclassifier.engine.parsing import stored_text
from mailclassifier.engine.parsing.message import from_text, parse
from mailclassifier.models import Mailbox
from mailclassifier.services.search import search
from mailclassifier.testing import capture_tags

from ..mail import receipt
from ..sources.packing import mail_import, run

WHEN = datetime(2026, 3, 10, 9, 14, tzinfo=UTC)
TICKET = ("Größe falsch", "<p>My invoice is wrong.</p>\r\nFrom Ann", "Ann Lee <ann@a.example>")


@given(st.text(), st.text(), st.text(), st.sampled_from([None, WHEN]), st.text(max_size=3))
@example(
    "=?utf-8?q?a?=\nList-Id: <x>", "<html><b>Hi</b>\0", "no-reply@a.example\nCc: b@c", WHEN, ""
)
@example("Re: long", "word " * 3000 + "\n> quoted", "", None, "1")
def test_stored_text_has_the_features_of_the_text_alone(subject, body, sender, when, key):
    raw = stored_text.write(subject, body, sender, when, key)
    wanted = extract(from_text(subject, body, sender))
    for copy in raw, raw.replace(b"\n", b"\r\n"):
        parsed = parse(copy)
        assert (parsed.body.rough_text, parsed.date) == (body, when)
        assert extract(parsed).keys.tolist() == wanted.keys.tolist()
        assert extract(parsed).values.tolist() == wanted.values.tolist()
        assert parsed.fingerprint() == parse(raw).fingerprint()


def test_it_is_tagged_shown_and_found(mailbox, member, client):
    stored, tag = api.ingest_text(*TICKET, mailbox=mailbox, date=WHEN), api.classify_text(*TICKET)
    assert (stored.category.slug, stored.confidence) == (tag.category, tag.confidence)
    assert (stored.subject, stored.sender, stored.date) == (TICKET[0], "ann@a.example", WHEN)
    assert list(search(mailbox.emails.all(), "invoice from:ann")) == [stored]
    assert "&lt;p&gt;My invoice is wrong." in client.get(stored.get_absolute_url()).text
    opened = email.message_from_bytes(stored.raw, policy=email.policy.default)
    assert (opened["subject"], opened.get_content()) == TICKET[:2]


def test_a_key_says_which_text_it_is(mailbox):
    first = api.ingest_text("", "Thanks", mailbox=mailbox, key=0)
    assert api.ingest_text("", "Thanks, edited", mailbox=mailbox, key="0", date=WHEN) == first
    assert api.ingest_text("", "Thanks", mailbox=mailbox, key=1) != first
    assert api.ingest_text("", "Thanks", mailbox="other", key=0) != first


def test_with_no_key_all_the_rest_does(mailbox, settings):
    settings.TIME_ZONE = "Europe/Berlin"
    for _ in range(2):
        api.ingest_text("", "Thanks", mailbox=mailbox)
        api.ingest_text("", "Thanks", "Ann", mailbox=mailbox)
        dated = api.ingest_text("", "Thanks", mailbox=mailbox, date=date(2026, 3, 10))
    assert mailbox.emails.count() == 3
    assert dated.date == datetime(2026, 3, 9, 23, tzinfo=UTC)


def test_old_mail_and_text_say_so_in_the_signal(mailbox):
    with capture_tags() as tags:
        api.ingest(receipt(1), mailbox)
        api.ingest(receipt(2), mailbox, imported=True)
        api.ingest_text("", "New", mailbox=mailbox)
        api.ingest_text("", "Old", mailbox=mailbox, imported=True)
    assert [tag["cause"] for tag in tags] == ["received", "imported"] * 2


def test_it_survives_an_export(mailbox, tmp_path):
    for key in 1, 2:
        api.label(api.ingest_text(*TICKET, mailbox=mailbox, date=WHEN, key=key), "travel")
    run("mail_export", tmp_path / "out", "--mailbox", "robin")
    mail_import(tmp_path / "out", mailbox="copy")
    copy = Mailbox.objects.get(slug="copy")
    assert api.ingest_text(*TICKET, mailbox=copy, key=2).label.category.slug == "travel"
    assert [parse(stored.raw).tree for stored in copy.emails.all()] == [None, None]


@pytest.mark.parametrize("before", [stored_text.MARK, b"MIME-Version", b"Subject"])
def test_the_mark_hides_no_header_of_real_mail(before):
    raw = stored_text.write(*TICKET).replace(before, b"X-Spam-Flag: YES\n" + before)
    assert parse(raw).header("x-spam-flag") == "YES"


def test_text_over_the_limit_is_refused(mailbox):
    with pytest.raises(api.MessageRefused, match="50 MB"):
        api.ingest_text("", "a" * (51 << 20), mailbox=mailbox)
