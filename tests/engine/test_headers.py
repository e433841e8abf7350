import pytest

from mailclassifier import api
from mailclassifier.models import Category, Rule
from mailclassifier.services import rules

from ..mail import AWKWARD, message


@pytest.mark.parametrize(
    ("text", "charset"),
    [
        ("주문 안내", "euc-kr"),
        ("Ваш счёт", "koi8-r"),
        ("ご注文", "shift_jis"),
        ("注文", "iso-2022-jp"),
    ],
)
@pytest.mark.parametrize(
    "rest",
    [
        "Content-Type: text/plain; charset={}\n\nx",
        "Content-Type: multipart/mixed; boundary=b\n\n"
        "--b\nContent-Type: text/plain; charset={}\n\nx",
        "Content-Type: text/html\n\n<meta charset={}>x",
    ],
    ids=["message", "part", "page"],
)
def test_raw_headers_are_read_in_the_declared_charset(text, charset, rest):
    raw = f"Subject: {text}\nFrom: {text} <a@example.org>\n{rest.format(charset)}".encode(charset)
    email = api.parse(raw)
    assert (email.subject, email.sender_name, email.sender) == (text, text, "a@example.org")


@pytest.mark.parametrize(
    ("subject", "charset"),
    [
        ("£5 café".encode(), b"koi8-r"),
        (b"=?iso-8859-1?q?=A35_caf=E9?=", b"koi8-r"),
        (b"\xa35 caf\xe9", b"utf-8"),
        (b"\xa35 caf\xe9", b"utf-16"),
        (b"\xa35 caf\xe9", b"unknown"),
    ],
)
def test_other_headers_ignore_the_declared_charset(subject, charset):
    raw = b"Subject: %s\nContent-Type: text/plain; charset=%s\n\n\xa35 caf\xe9" % (subject, charset)
    assert api.parse(raw).subject == "£5 café"


@pytest.mark.parametrize(
    ("header", "name"),
    [
        (b'"Quist, Mara" </O=HILLTOP/OU=FIRST GROUP/CN=RECIPIENTS/CN=MQUIST>', "Quist, Mara"),
        (b"Mara Quist </o=Hilltop/ou=Exchange Group (FYDIBOHF23SPDLT)/cn=mq>", "Mara Quist"),
        (b'"Mara" </O=HILLTOP/CN=RECIPIENTS/CN=MQ@HILLTOP.EXAMPLE>', "Mara"),
        (b'"Mara" <MAILER-DAEMON>', "Mara"),
        (b"<MAILER-DAEMON>", "MAILER-DAEMON"),
    ],
)
def test_a_sender_with_no_address_keeps_its_name(header, name):
    email = api.parse(b"From: " + header + b"\n\nHi")
    assert (email.sender_name, email.sender) == (name, "")


@pytest.mark.parametrize("domain", ["example.com", "corp.example.com", "partners.example"])
def test_every_recipient_of_a_long_list_is_read(domain):
    people = [f"person{number}@{domain}" for number in range(500)]
    assert api.parse(message(To=", ".join(people), Cc=", ".join(people))).recipients == people * 2


@pytest.mark.parametrize(
    ("header", "addresses"),
    [
        ("\"'a@x.example'\" <a@x.example>, old@x.example <b@x.example>", "a@x.example b@x.example"),
        ("'a@x.example', o'neil@x.example", "a@x.example o'neil@x.example"),
        ("r&d@x.example, list+a=y.example@x.example", "r&d@x.example list+a=y.example@x.example"),
        (
            '"A" <a@x.example>, b@x.example, "C" <c@x.example>',
            "a@x.example b@x.example c@x.example",
        ),
        ("<a@x.example> <b@x.example>\nTo: c@x.example.", "a@x.example b@x.example c@x.example"),
        ("+15550100@fax.example", "+15550100@fax.example"),
        ("undisclosed-recipients:;", ""),
    ],
)
def test_no_recipient_is_invented(header, addresses):
    assert api.parse(f"To: {header}\n\nHi".encode()).recipients == addresses.split()


@pytest.mark.parametrize(
    ("date", "expected"),
    [
        (b"2019-05-06 10:15:00", "2019-05-06T08:15:07+00:00"),
        (b"2019-05-06T10:15:00+02:00", "2019-05-06T08:15:00+00:00"),
        (b"Mon, 6 May 2019 10:15 +0200", "2019-05-06T08:15:00+00:00"),
    ],
)
def test_received_stands_in_for_a_date_that_cannot_be_read(date, expected):
    raw = (AWKWARD / "date-unusual.eml").read_bytes().replace(b"2019-05-06 10:15:00", date)
    assert api.parse(raw).date.isoformat() == expected


@pytest.mark.parametrize("written", ["xn--mhle-korn-q9a.example", "mühle-korn.example"])
@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("domain", "Mühle-Korn.example"),
        ("domain", "mu\u0308hle-korn.example"),
        ("domain", "XN--mhle-korn-q9a.example"),
        ("sender", "post@mühle-korn.example"),
    ],
)
def test_a_rule_matches_either_spelling_of_a_domain(mailbox, written, kind, value):
    raw = f"From: post@{written}\n\nMehl".encode()
    email = api.ingest(raw, mailbox)
    rule = Rule(kind=kind, value=value, category=Category.objects.get(slug="travel"))
    assert rules.preview(rule).emails == [email]
    rule.save()
    assert api.classify(raw, mailbox).decided_by == "rule"
    assert api.classify(b"From: post@xn--0.example\n\nMehl", mailbox).decided_by == "model"
