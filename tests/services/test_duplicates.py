"""Which deliveries of a message that has no Message-ID are one message."""

from datetime import timedelta

import pytest
from django.core.management import call_command
from django.utils import timezone

from mailclassifier import api
from mailclassifier.services.mail.ingest import ingest

from ..mail import message

ALERT = b"From: ups@lan.example\nTo: ops@example.org\nSubject: Power failure\n\nOn battery.\n"


def received(day, queue="A1", by="mx.example.org"):
    return f"Received: from ups.lan by {by} id {queue};\n {day} Mar 2026 09:14:30 +0100\n".encode()


def dated(date):
    return f"Date: {date}\n".encode() + ALERT


def reminder(**headers):
    return message("Reminder", Message_ID=None, **headers)


TODAY, STOPPED = dated("10 Mar 2026 09:14:00 +0100"), dated("1 Jan 2000 00:00:00 +0000")
SEPARATE = {
    "days": [received(day) + ALERT for day in (1, 9, 20)],
    "one second": [received(1, queue) + ALERT for queue in ("A1", "A2")],
    "stopped clock": [received(day) + STOPPED for day in (1, 2)],
    "unreadable date": [received(day) + dated("today") for day in (1, 2)],
    "empty id": [received(day) + b"Message-ID: <>\n" + ALERT for day in (1, 2)],
    "the device's own line": [received(day) + b"Received: by ups\n" + ALERT for day in (1, 2)],
    "To": [reminder(To=to) for to in ("a@x.example", "b@x.example")],
    "local To": [ALERT.replace(b"ops@example.org", to) for to in (b"root", b"backup")],
    "Cc": [reminder(Cc=to) for to in ("a@x.example", "b@x.example")],
    "file name": [reminder(files=[(name, "text/csv", b"0")]) for name in ("east.csv", "west.csv")],
    "no address": [ALERT.replace(b"ups@lan.example", name) for name in (b"UPS 1", b"UPS 2")],
}
SAME = {
    "retry": [received(1) + ALERT] * 2,
    "relay's retry": [received(day, by="in.example") + received(1) + ALERT for day in (1, 2)],
    "refolded": [received(1) + ALERT, (received(1).replace(b";\n", b";") + ALERT)],
    "CRLF": [received(1) + ALERT, (received(1) + ALERT).replace(b"\n", b"\r\n")],
    "dated, by two routes": [TODAY, received(10) + TODAY, received(10, "B7") + TODAY],
    "To respelt": [reminder(To=to) for to in ("A <a@x.example>", '"A." <A@x.example>')],
    "with an id": [
        received(day) + message(Message_ID="<1@x.example>", To=f"{day}@x.example") for day in (1, 2)
    ],
}


@pytest.mark.parametrize("case", SEPARATE)
def test_separate_deliveries_are_each_kept_once(mailbox, case):
    for raw in SEPARATE[case] * 2:
        api.ingest(raw, mailbox)
    assert [email.raw for email in mailbox.emails.order_by("pk")] == SEPARATE[case]


@pytest.mark.parametrize("case", SAME)
def test_copies_of_one_delivery_are_one_row(mailbox, case):
    assert len({api.ingest(raw, mailbox).pk for raw in SAME[case]}) == 1


@pytest.mark.parametrize(
    "raw", [ALERT, dated("?"), dated("1 Jan 1970 00:00"), dated("1 Jan 2999 0:00")]
)
def test_mail_with_no_possible_date_is_listed_by_when_it_was_received(mailbox, raw):
    email = api.ingest(received(9) + received(8) + raw, mailbox)
    assert email.date.isoformat() == "2026-03-09T08:14:30+00:00"


def deliver_at(minutes, raw, mailbox, monkeypatch):
    start = timezone.now().replace(minute=50)
    pks = []
    for minute in minutes:
        now = start + timedelta(minutes=minute)
        monkeypatch.setattr(timezone, "now", lambda now=now: now)
        pks.append(ingest(raw, mailbox).pk)
        if pks.count(pks[-1]) == 1:
            mailbox.emails.filter(pk=pks[-1]).update(stored_at=now)
    return pks


@pytest.mark.parametrize("raw", [ALERT, b"Message-ID: <>\nReceived: by ups\n" + ALERT])
def test_with_nothing_to_go_by_only_a_delivery_within_the_hour_is_a_retry(
    mailbox, raw, monkeypatch
):
    minutes = [day * 24 * 60 + later for day in (0, 1, 9) for later in (0, 1, 45)]
    pks = deliver_at(minutes, raw, mailbox, monkeypatch)
    assert [pks.index(pk) for pk in pks] == [0, 0, 0, 3, 3, 3, 6, 6, 6]
    assert api.ingest(raw, mailbox).pk == pks[0], "a host may hand over the same bytes at any time"


@pytest.mark.parametrize("raw", [TODAY, received(1) + ALERT, b"Message-ID: <1@x>\n" + ALERT])
def test_other_mail_can_be_tried_again_days_later(mailbox, raw, monkeypatch):
    assert len(set(deliver_at([0, 5_000], raw, mailbox, monkeypatch))) == 1


@pytest.mark.parametrize(("raw", "kept"), [(ALERT, 3), (TODAY, 1), (received(1) + ALERT, 1)])
def test_an_mbox_says_when_each_came(mailbox, tmp_path, raw, kept):
    api.ingest(raw, mailbox)
    mailbox.emails.update(stored_at=timezone.now() - timedelta(days=30))
    entries = [b"From ups Mon Mar %d 03:00:00 2026\n%b\n" % (day, raw) for day in (2, 9, 9, 16, 2)]
    (tmp_path / "alerts.mbox").write_bytes(b"".join(entries))
    for _ in range(2):
        call_command("mail_import", tmp_path / "alerts.mbox", "--mailbox", mailbox.slug)
        assert mailbox.emails.count() == kept
