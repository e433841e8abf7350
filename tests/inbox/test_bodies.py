"""Long bodies are shown whole, or the reader is told. Files keep their names."""

import base64

import pytest

from mailclassifier import api

from .. import mail
from .conftest import html, texts, url

PICTURE = "data:image/png;base64," + base64.b64encode(bytes(range(256)) * 3_200).decode()
ROW = "<tr><td>a</td><td>b</td><td>c</td><td>d</td></tr>\n"


def notices(client, email):
    page = client.get(email.get_absolute_url())
    return [text for text in texts(page, ".mc-banner") if "too long" in text]


@pytest.mark.parametrize(
    ("start", "pictures"),
    [(f'<img src="{PICTURE}">' * 3, 3), (f"<table>{ROW * 3_000}</table>", 0)],
    ids=["pasted pictures", "table"],
)
def test_a_long_body_is_shown_to_its_end(client, mailbox, member, start, pictures):
    email = api.ingest(mail.message(html=f"{start}<p>Total 58.20</p>"), mailbox)
    frame = html(client.get(url("body", email.pk)))
    assert frame.css_first("p").text() == "Total 58.20"
    assert [image.attributes["src"] for image in frame.css("img")] == [PICTURE] * pictures
    assert notices(client, email) == []


@pytest.mark.parametrize(
    "content",
    [
        {"body": "word\n" * 220_000},
        {"html": "<p>" + "word\n" * 220_000},
        {"html": f"<table>{ROW * 4_100}</table>"},
        {"html": "<p>" + "word\n" * 30_000 + "<body>" * 101 + "end"},
        {"html": "<!--" + "word\n" * 220_000 + "-->end"},
    ],
    ids=["text", "HTML", "tags", "crowded", "nothing to see"],
)
def test_the_reader_is_told_when_a_body_is_cut(client, mailbox, member, content):
    assert len(notices(client, api.ingest(mail.message(**content), mailbox))) == 1


@pytest.mark.parametrize(
    ("given", "saved"),
    [
        ('Q1 "final".pdf', r"Q1 \"final\".pdf"),
        ("Invoice 03/2026.pdf", "Invoice 03_2026.pdf"),
        (r"C:\Users\ann\bill.pdf", "bill.pdf"),
        ("/tmp/bill.pdf", "bill.pdf"),
        ("a/../../bill.pdf", "a_.._.._bill.pdf"),
    ],
)
def test_a_download_keeps_its_name(client, mailbox, member, given, saved):
    email = api.ingest(mail.message(files=[(given, "application/pdf", b"x")]), mailbox)
    response = client.get(url("attachment", email.pk, 0))
    assert response["Content-Disposition"] == f'attachment; filename="{saved}"'


@pytest.mark.parametrize("page", ["\n", '<div itemtype="https://schema.org/Order"></div>'])
def test_plain_text_is_shown_when_the_html_has_nothing_to_see(client, mailbox, member, page):
    email = api.ingest(mail.message(body="Noon suits me.", html=page), mailbox)
    assert texts(client.get(email.get_absolute_url()), ".mc-text") == ["Noon suits me."]


DATA = base64.encodebytes(bytes(range(256)) * 4_000).decode()


@pytest.mark.parametrize(
    ("address", "is_picture"),
    [
        (f"DATA:IMAGE/PNG;BASE64,{DATA}", True),
        (f"data:image/png;name=a.png;base64, {DATA}", True),
        ("data:image/png;charset=utf-8;base64," + DATA.replace("\n", "\n  "), True),
        (f"data:font/woff2;base64,{DATA}", False),
        (f"data:text/html;base64,{DATA}", False),
        (f"data:;base64,{DATA}", False),
    ],
    ids=["capitals", "named", "indented", "font", "page", "untyped"],
)
def test_nothing_that_is_pasted_hides_the_text(client, mailbox, member, address, is_picture):
    email = api.ingest(mail.message(html=f'<img src="{address}"><p>Total 58.20</p>'), mailbox)
    frame = html(client.get(url("body", email.pk)))
    assert frame.css_first("p").text() == "Total 58.20"
    shown = frame.css_first("img").attributes.get("src")
    assert shown == ("".join(address.split()) if is_picture else None)
