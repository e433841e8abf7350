import pytest

from .packing import as_zip, upload

NOTES = [
    "Date: 3 March\n\nWent to the allotment.",
    "Date: 3 March\nPresent: Ann, Robin\nWrite to ann@example.org.",
    "\ufeffDate: 2026-03-03 10:00\r\nSubject: Minutes\r\n\r\nFrom: ann@example.org",
    "To: All staff\nFrom: Management\nDate: March 3, 2026\nSubject: Picnic\n\nBring a hat.",
    "From: Paris\nTo: London\n\nThe 9:14 train.",
    "Subject: Chemistry\n\nLesson one.",
    "Received: 3 March\nTotal: 12.00",
    "From the desk of Ann\nDate: 3 March\n\nHello",
]
MAIL = [
    "From: ann@example.org\n\nHi",
    "\ufeffFrom: Ann Lee\r\n <ann@example.org>\r\nDate: 3 March\r\n\r\nHi",
    "Date: 3 March\rTo: robin@example.org\r\rHi",
    "From: root (Cron Daemon)\nTo: root\nSubject: Backup\n\nDone.",
    "Subject: Alarm\nDate: Tue, 3 Mar 2026 10:00:00 +0100\n\nDoor open.",
    "Received: by mx.example;\n 3 Mar 2026 10:00 +0000\nSubject: Alarm\n\nDoor open.",
    "Message-ID: <17>\nSubject: Alarm\n\nDoor open.",
    "Subject: Draft\nMIME-Version: 1.0\n\nHi",
]


@pytest.mark.parametrize("text", NOTES)
def test_a_note_is_refused_with_the_cause(text, mailbox):
    done = upload(mailbox, {"notes.txt": text.encode(), "a.zip": as_zip({"b.md": text})})
    assert (done.added, done.refused) == (0, 2)
    assert all("not mail: it starts like a message" in problem for problem in done.problems)


@pytest.mark.parametrize("text", MAIL)
def test_mail_with_few_headers_is_taken_under_any_name(text, mailbox):
    assert upload(mailbox, {"notes.txt": text.encode()}).added == 1


def test_a_file_that_is_named_as_mail_needs_less(mailbox):
    files = {"a.eml": b"Subject: A\n\nHi", "m.zip": as_zip({"m/new/1.host": b"Subject: B\n\nHi"})}
    done = upload(mailbox, files | {"diary.eml": NOTES[0].encode()})
    assert (done.added, done.refused) == (2, 1)
