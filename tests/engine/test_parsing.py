import base64
import json
import quopri
from datetime import UTC, datetime

import pytest

from mailclassifier import api
from mailclassifier.engine.features.extraction import extract
from mailclassifier.engine.tagging.model import starter

from ..mail import AWKWARD, message

EXPECTED = json.loads((AWKWARD / "expected.json").read_text("utf-8"))
GAPS = {
    "charset-cp-850-label.eml": "cp-850 is not a label in the Encoding Standard",
    "charset-us-ascii-label-on-utf8.eml": "the Encoding Standard reads us-ascii as windows-1252",
}
HEAD = b"From: ann@example.org\nSubject: Hi\nMessage-ID: <1@example.org>\n"


def awkward(name):
    marks = [pytest.mark.xfail(reason=GAPS[name], strict=True)] if name in GAPS else []
    return pytest.param(name, marks=marks)


@pytest.mark.parametrize("name", [awkward(name) for name in EXPECTED])
def test_awkward_mail_gives_the_expected_values(name):
    email, expected = api.parse((AWKWARD / name).read_bytes()), EXPECTED[name]
    assert (email.subject, email.sender) == (expected["subject"], expected["sender"])
    assert [file.filename for file in email.attachments] == expected["attachments"]
    assert [text for text in expected["text_contains"] if text not in email.text] == []
    assert [text for text in expected["text_lacks"] if text in email.text] == []


def test_all_awkward_mail_is_tagged_and_none_of_it_is_a_duplicate():
    emails = [api.parse(path.read_bytes()) for path in AWKWARD.glob("*.eml")]
    assert len({email.fingerprint() for email in emails}) == len(EXPECTED)
    for email in emails:
        assert sum(starter().predict(extract(email)).probabilities) == pytest.approx(1)


def test_an_ordinary_message():
    raw = message(
        "Café plans",
        "See you there.",
        "Ann Lee <Ann@Example.ORG>",
        files=[("menu.pdf", "application/pdf", b"%PDF-1.7")],
        Cc="Bo <bo@example.org>",
        References="<a@example.org> <b@example.org>",
        List_Id="Cooks <Cooks.example.org>",
    )
    email = api.parse(raw)
    assert (email.sender_name, email.sender) == ("Ann Lee", "ann@example.org")
    assert (email.subject, email.text, email.size) == ("Café plans", "See you there.", len(raw))
    assert email.date == datetime(2026, 3, 10, 8, 14, tzinfo=UTC)
    assert email.recipients == ["robin@example.org", "bo@example.org"]
    assert email.ancestors == ["a@example.org", "b@example.org"]
    assert (email.list_id, email.dkim, email.damage) == ("cooks.example.org", "none", "")
    [file] = email.attachments
    assert (file.filename, file.content_type) == ("menu.pdf", "application/pdf")
    assert file.content == b"%PDF-1.7"


@pytest.mark.parametrize(
    "header",
    [
        b'"boss@bank.example" <eve@example.org>',
        b"eve@example.org (Boss <boss@bank.example>)",
        b"=?utf-8?q?=3Cboss=40bank.example=3E?= <eve@example.org>",
        b'"boss@bank.example ' + b"x" * 2000 + b'" <eve@example.org>',
        b"(" * 900 + b" <eve@example.org>",
    ],
    ids=["quoted", "comment", "encoded", "overlong", "nested"],
)
def test_a_name_is_not_taken_for_the_address(header):
    assert api.parse(b"From: " + header + b"\n\nHi").sender == "eve@example.org"


@pytest.mark.parametrize("charset", [b"utf-7", b"unicode_escape", b"zlib", b"undefined"])
def test_a_strange_charset_still_gives_storable_text(charset):
    email = api.parse(b"Subject: Hi =?%s?q?=ff\\ud800+2AA-?=\n\nText" % charset)
    assert email.subject.encode().startswith(b"Hi")


def test_control_characters_are_removed():
    email = api.parse(b"Subject: =?utf-8?q?a=1B[2J=0D=0Ab=00?=\n\nc\x1b[2J\x00\x07d")
    assert (email.subject, email.text) == ("a[2J b", "c[2Jd")


@pytest.mark.parametrize("lost", range(1, 5))
def test_base64_that_was_cut_short_is_read_as_far_as_it_goes(lost):
    encoded = base64.b64encode(b"The boat leaves at nine sharp.")[:-lost]
    email = api.parse(HEAD + b"Content-Transfer-Encoding: base64\n\n" + encoded + b"\n")
    assert email.text.startswith("The boat leaves at nine")


@pytest.mark.parametrize("end", [b" ", b"\t", b";", b" (sic)"])
@pytest.mark.parametrize(
    ("label", "encoded"), [(b"BASE64", b"Q2Fmw6k= \n"), (b"quoted-printable", b"Caf=C3=A9\n")]
)
def test_an_untidy_transfer_encoding_is_undone(label, encoded, end):
    labels = b"Content-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: " + label + end
    assert api.parse(HEAD + labels + b"\n\n" + encoded).text == "Café"


def test_broken_structure_is_flagged_and_read_as_text():
    email = api.parse(HEAD + b"Content-Type: multipart/mixed; boundary=gone\n\nStill here.")
    assert email.text == "Still here."
    assert "structure is broken" in email.damage


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"", "empty"),
        (b" \r\n\r\n", "empty"),
        (b"%PDF-1.7\n1 0 obj\n", "PDF"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), r"Outlook \.msg"),
        (b"!BDN" + bytes(600), r"Outlook \.pst"),
        ("From: ann@example.org\n\nHi".encode("utf-16"), "UTF-16"),
        (b"Shopping list\n\neggs", "no mail header"),
        (b"name: value\nother: value\n", "no mail header"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_mail_is_refused_with_the_cause(raw, cause):
    with pytest.raises(api.MessageRefused, match=f"not mail.*{cause}"):
        api.parse(raw)


def test_raw_is_any_kind_of_bytes_but_not_text():
    assert api.parse(memoryview(HEAD)).subject == api.parse(bytearray(HEAD)).subject == "Hi"
    with pytest.raises(TypeError, match="bytes, not str"):
        api.parse(HEAD.decode())


ORIGINAL = message(body="Hello.\nFrom here on.", files=[("a.bin", "application/zip", b"\0\1\2")])
COPIES = {
    "CRLF": ORIGINAL.replace(b"\n", b"\r\n"),
    "CR": ORIGINAL.replace(b"\n", b"\r"),
    "route": b"Received: by mx.example.org\nDelivered-To: bo@example.org\n" + ORIGINAL,
    "filed": b"X-Gmail-Labels: Work\n" + ORIGINAL,
    "mbox": b"From ann Tue Mar 10\n" + ORIGINAL.replace(b"\nFrom here", b"\n>From here") + b"\n",
    "BOM": b"\xef\xbb\xbf" + ORIGINAL,
    "refolded": ORIGINAL.replace(b"2026 09:14", b"2026\n 09:14"),
}
CHANGES = {
    "id": (b"@mail.example.org>", b"@other.example.org>"),
    "sender": (b"ann@", b"bo@"),
    "date": (b"09:14", b"09:15"),
    "subject": (b"Subject: Hello", b"Subject: Hullo"),
    "text": (b"here on", b"now on"),
    "attachment": (b"\nAAEC\n", b"\nAAED\n"),
}


def fingerprint(raw):
    return api.parse(raw).fingerprint()


@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_has_the_same_fingerprint(copy):
    assert COPIES[copy] != ORIGINAL
    assert fingerprint(COPIES[copy]) == fingerprint(ORIGINAL)


@pytest.mark.parametrize("change", CHANGES)
def test_a_different_message_has_another_fingerprint(change):
    assert fingerprint(ORIGINAL.replace(*CHANGES[change])) != fingerprint(ORIGINAL)


def test_the_transfer_encoding_does_not_change_the_fingerprint():
    text = ("Grüße aus Köln. " * 12 + "Ende\nZweite Zeile\n").encode()
    bodies = {
        b"8bit": text,
        b"base64": base64.encodebytes(text.replace(b"\n", b"\r\n")),
        b"quoted-printable": quopri.encodestring(text),
    }
    raws = [HEAD + b"Content-Transfer-Encoding: %s\n\n%s" % pair for pair in bodies.items()]
    assert len(set(map(fingerprint, raws))) == 1


def test_the_fingerprint_covers_text_that_is_not_read():
    start = HEAD + b"\n" + b"word\n" * 300_000
    assert fingerprint(start + b"one") != fingerprint(start + b"two")
