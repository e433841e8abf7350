"""What is shown as the body, what is a file, and what the files are called."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailclassifier import api

from ..mail import AWKWARD, message, receipt


def multipart(kind, *parts):
    head = b"From: ann@example.org\nContent-Type: multipart/%s; boundary=%s\n\n" % (kind, kind)
    return head + b"".join(b"--%s\n%s\n" % (kind, part) for part in parts) + b"--%s--\n" % kind


def names(email):
    return [file.filename for file in email.attachments]


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        (rb'filename="Q1 \"final\".pdf"', 'Q1 "final".pdf'),
        (b'filename="Letter; no. 7.pdf"; size=3', "Letter; no. 7.pdf"),
        (b'filename="=?utf-8?b?TcOk?==?utf-8?q?rz.pdf?="', "März.pdf"),
        (b'filename="=?utf-8?q?a=3B_M=C3=A4rz.pdf?="', "a; März.pdf"),
        (b'filename*0="=?utf-8?q?M=C3=A4rz.p";\n filename*1="df?="', "März.pdf"),
        (b"filename=\"M_rz.pdf\"; filename*=utf-8''M%C3%A4rz.pdf", "März.pdf"),
        (b"filename*=utf-8''a%3B%22b%22.pdf", 'a;"b".pdf'),
        (b'filename="a=?b.pdf"', "a=?b.pdf"),
        ('filename="Счёт.pdf"'.encode("koi8-r"), "Счёт.pdf"),
        ('filename="März.pdf"'.encode(), "März.pdf"),
    ],
)
def test_a_files_name(parameters, name):
    text = b"Content-Type: text/plain; charset=koi8-r\n\nHi"
    disposed = b"Content-Type: application/pdf\nContent-Disposition: attachment; " + parameters
    typed = b"Content-Type: application/pdf; " + parameters.replace(b"filename", b"name")
    raw = multipart(b"mixed", text, disposed + b"\n\nx", typed + b"\n\nx")
    assert names(api.parse(raw)) == [name, name]


@given(st.text("ab é;\"'%*=()中", min_size=1, max_size=90))
def test_any_name_comes_back(stem):
    name = " ".join(f"a{stem}.pdf".split())
    assert names(api.parse(message(files=[(name, "application/pdf", b"x")]))) == [name]


@pytest.mark.parametrize(
    ("parts", "text", "files"),
    [
        ([b"\nHi", b"Content-Type: text/html; name=a.html\n\n<p>Page"], "Hi", ["a.html"]),
        ([b"\nHi", b"Content-Disposition: inline; filename=a.diff\n\n+x"], "Hi\n+x", ["a.diff"]),
        ([b"\n", b"Content-Type: text/html; name=a.html\n\n<p>Page"], "Page", ["a.html"]),
        ([b"Content-Type: text/plain; name=body.txt\n\nHi"], "Hi", []),
    ],
    ids=["page", "inline patch", "beside nothing", "alone"],
)
def test_named_text(parts, text, files):
    email = api.parse(multipart(b"mixed", *parts))
    assert (email.text, names(email)) == (text, files)


@pytest.mark.parametrize("label", [b"", b"Content-Type: message/rfc822\n"])
def test_a_digest_shows_each_message(label):
    posts = [message("Beans", "Mine are tall."), message("Peas", "Mine too.", html="<p>Mine too.")]
    digest = multipart(b"digest", *(label + b"\n" + post for post in posts))
    for raw in digest, multipart(b"mixed", b"\nTopics", digest):
        email = api.parse(raw)
        lines = [line for line in email.text.splitlines() if line.startswith(("Subj", "Mine"))]
        assert lines == ["Subject: Beans", "Mine are tall.", "Subject: Peas", "Mine too."]
        assert [file.content for file in email.attachments] == posts


def test_a_message_that_a_list_wrapped_is_shown():
    raw = b"From: list@example.org\nContent-Type: message/rfc822\n\n" + message(body="Inside.")
    assert api.parse(raw).text.endswith("Inside.")


@pytest.mark.parametrize("page", ["\n", "<html><body><p>&nbsp;</p></body></html>"])
def test_empty_html_does_not_hide_the_plain_text(page):
    body = api.parse(message(body="Noon suits me.", html=page)).body
    assert (body.text, body.html) == ("Noon suits me.", "")


def test_html_that_is_only_a_picture_is_still_shown():
    body = api.parse(message(body="Our poster.", html="<img src='https://a.example/p'>")).body
    assert (body.text, body.layout.images) == ("Our poster.", 1)


@pytest.mark.parametrize(
    ("label", "source", "is_html"),
    [
        (b"Content-Type: text/plain\n", b"<!-- a -->\n<!DOCTYPE html><p>Due", True),
        (b"Content-Type: text/plain\n", b'<?xml version="1.0"?>\n<html><p>Due', True),
        (b"Content-Type: text/plain\n", b"<body><p>Due", True),
        (b"", b"<table><tr><td>Due", True),
        (b"Content-Type: text/plain\n", b"<div> is the tag that you want", False),
        (b"", b"<p@example.org> bounced", False),
        (b"", b'<?xml version="1.0"?><header>Due</header>', False),
    ],
)
def test_html_that_is_not_labelled_so(label, source, is_html):
    email = api.parse(b"Subject: Hi\n" + label + b"\n" + source)
    assert email.text == ("Due" if is_html else source.decode())


@pytest.mark.parametrize("kind", ["application/octet-stream", "text/plain"])
def test_a_forward_is_tagged_by_the_eml_file_that_it_holds(db, kind):
    raw = message("Fwd: paper", "", files=[("Paper.EML", kind, receipt())])
    assert api.classify(raw).category == "order-confirmation"
    assert api.classify((AWKWARD / "forward-octet-stream.eml").read_bytes()).category == "billing"
