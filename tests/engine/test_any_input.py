import html
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mailclassifier.engine.features.extraction import as_written, extract
from mailclassifier.engine.parsing.dkim import DkimPolicy
from mailclassifier.engine.parsing.headers import CONTROLS
from mailclassifier.engine.parsing.limits import MessageRefused
from mailclassifier.engine.parsing.message import from_text, parse
from mailclassifier.engine.tagging.model import starter

from ..mail import AWKWARD, message

TRUSTING = DkimPolicy(authserv_ids=frozenset({"mx.example.org"}))
SAMPLES = [path.read_bytes() for path in sorted(AWKWARD.glob("*.eml"))]
SYNTAX = [
    *(b"\n", b"\r", b"\n\n", b"\n ", b"\0", b"\xff", b"--", b'"', b"(", b"<", b":", b";", b"@"),
    *(b"=?", b"?=", b"=?utf-7?q?+2AA-=ff?=", b"=?utf-16?b?2AA?=", b"*=utf-8''%ff", b"*0*="),
    *(b"Fwd: ", b"Re: ", b"<table>", b"<svg>", b"<!--", b"<frameset>", b"<template>", b"&#xd800;"),
    b"\nContent-Type: message/rfc822\n",
    b"\nContent-Type: multipart/alternative; boundary=m1\n",
    b"\nContent-Type: text/html; charset=utf-16\n",
    b"\nContent-Transfer-Encoding: base64\n",
    b"\nContent-Disposition: attachment; filename*=utf-8''%ff; filename*0=\xff\n",
]
ANY_TEXT = st.text(st.characters(exclude_categories=[]))


@st.composite
def damaged_mail(draw):
    raw = draw(st.sampled_from(SAMPLES))
    for _ in range(draw(st.integers(1, 6))):
        start = draw(st.integers(0, len(raw)))
        patch = draw(st.sampled_from(SYNTAX) | st.binary(max_size=8))
        raw = raw[:start] + patch + raw[start + draw(st.integers(0, 12)) :]
    return raw


def assert_usable(email):
    names = [file.filename for file in email.attachments]
    for text in (email.subject, email.sender, email.sender_name, email.message_id, *names):
        assert not CONTROLS.search(text)
        assert "\n" not in text
    assert not CONTROLS.search(email.text)
    assert email.date is None or email.date.tzinfo
    assert len(email.fingerprint()) == 64
    features = extract(email)
    assert (features.keys[1:] > features.keys[:-1]).all()
    assert (features.values > 0).all()
    assert set(features.keys.tolist()) <= as_written(email).keys()
    assert sum(starter().predict(features).probabilities) == pytest.approx(1)


@given(damaged_mail() | st.binary().map(b"Subject: ".__add__))
def test_any_bytes_are_refused_or_usable(raw):
    with suppress(MessageRefused):
        assert_usable(parse(raw, TRUSTING))


@given(st.sampled_from(["", "Re: ", "Fwd: "]), ANY_TEXT, ANY_TEXT, ANY_TEXT)
def test_any_text_is_usable(prefix, subject, body, sender):
    assert_usable(from_text(prefix + subject, body, sender))


@given(st.lists(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1), min_size=1))
def test_visible_text_survives_as_plain_text_and_as_html(words):
    text = " ".join(words)
    assert parse(message(body=text)).text == text
    assert parse(message(html=f"<p>{html.escape(text)}</p>")).text == text


@given(st.lists(st.sampled_from([*';()"\\ =', "dkim=pass", "=?utf-8?q?=22=29=3B?="]) | st.text()))
def test_a_senders_text_inside_a_report_cannot_change_it(pieces):
    text = " ".join("".join(pieces).split())
    escaped = "".join("\\" + char if char in '\\"()' else char for char in text)
    report = f'mx.example.org; spf=pass ({escaped}) smtp.mailfrom="{escaped}"; dkim=fail'
    raw = f"Authentication-Results: {report}\nSubject: Hi\n\n".encode()
    assert parse(raw, TRUSTING).dkim == "fail"
