import base64
import subprocess
import sys

import pytest

from mailclassifier import api

MB = 1024 * 1024
HEAD = b"From: ann@example.org\nSubject: Hi\n"
ATTACHED = b"Content-Type: message/rfc822\n"


def of_size(size):
    return (HEAD + b"\n").ljust(size, b"x")


def multipart(part, count=1):
    start = HEAD + b"Content-Type: multipart/mixed; boundary=b\n\n"
    return start + (b"--b\n" + part + b"\n") * count + b"--b--\n"


def with_parts(count):
    return multipart(b"\nx", count)


def nested(depth):
    level = b"Content-Type: multipart/mixed; boundary=%dx\n\n--%dx\n"
    return HEAD + b"".join(level % (n, n) for n in range(depth)) + b"\nx"


def forwarded(depth, size=1):
    return HEAD + (ATTACHED + b"\n" + HEAD) * depth + b"\n" + b"x" * size


def with_headers_of(size):
    return HEAD + b"X-Long: " + b"x" * (size - 100) + b"\n\n" + b"x" * 200


def with_header_lines(count):
    return multipart(b"a:\n" * count + b"\nx")


def with_encoded_words(count):
    return HEAD + b"To:" + b" =?utf-8?q?a?=" * count + b"\n\n" + b"x" * MB


def html(source):
    return HEAD + b"Content-Type: text/html\n\n" + source


@pytest.mark.parametrize(
    ("make", "most", "too_much", "cause"),
    [
        (of_size, 50 * MB, [50 * MB + 1, 120 * MB], "50 MB"),
        (with_parts, 1_000, [1_001, 2_000_000], "1,000 MIME parts"),
        (nested, 50, [51, 1_000, 20_000], "50 levels"),
        (forwarded, 50, [51, 1_000, 20_000], "50 levels|attached messages"),
        (lambda depth: nested(depth) + b"x" * 20 * MB, 50, [51, 900], "50 levels"),
        (with_headers_of, MB, [MB + 200, 20 * MB], "headers are over 1 MB"),
        (with_header_lines, 299_000, [300_001, 5_000_000], "300,000 header lines"),
        (with_encoded_words, 2_000, [70_000], "encoded words"),
        (lambda depth: forwarded(depth, 9 * MB), 16, [17, 49], "150 MB of attached"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_limit_is_met_but_not_passed(make, most, too_much, cause):
    assert api.parse(make(most)).subject == "Hi"
    for amount in too_much:
        with pytest.raises(api.MessageRefused, match=cause):
            api.parse(make(amount))


ORDINARY = {
    "report": b"Export\n----------------\n" + b"2026-03-01;10:00;acct;EUR;12.50;ok\n" * 70_000,
    "SQL dump": b"--\n-- Data for orders\n--\nINSERT INTO orders VALUES (1);\n" * 110_000,
    "patch": b"--- a/urls.txt\n+++ b/urls.txt\n" + b"+/find?q=?&page=?;\n" * 160_000,
    "quoted mail": b"--x\nContent-Type: multipart/mixed; boundary=x\n\n" * 9_000,
    "log": b"-- \nContent-Type: message/rfc822\n\n" * 9_000,
}
PLACES = {
    "body": lambda text: HEAD + b"\n" + text,
    "part": lambda text: multipart(b"\n" + text),
    "forward": lambda text: multipart(ATTACHED + b"\n" + HEAD + b"\n" + text),
    "digest": lambda text: multipart(b"\n" + HEAD + b"\n" + text).replace(b"mixed", b"digest", 1),
    "no blank line": lambda text: multipart(b"\n" + text).replace(b"=b\n\n", b"=b\n", 1),
    "split boundary": lambda text: multipart(b"\n" + text).replace(b"y=b", b'y*0=""; boundary*1=b'),
    "broken boundary": lambda text: multipart(b"\n" + text).replace(b"y=b", b'y="b;c"'),
    "no boundary": lambda text: multipart(b"\n" + text).replace(b"; boundary=b", b""),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("text", ORDINARY)
def test_what_a_message_says_never_counts_against_it(text, place):
    assert api.parse(PLACES[place](ORDINARY[text])).subject == "Hi"


@pytest.mark.parametrize(
    "boundary",
    [
        b'boundary = "b"',
        b"boundary=c; BOUNDARY=b",
        b"boundary*=utf-8''%62",
        b"boundary=b; boundary*=c",
    ],
)
def test_parts_are_counted_however_the_boundary_is_written(boundary):
    with pytest.raises(api.MessageRefused, match=r"header lines|more than one way"):
        api.parse(with_header_lines(400_000).replace(b"boundary=b", boundary))


def test_limits_reach_inside_an_encoded_attached_message():
    inner = base64.encodebytes(with_header_lines(400_000))
    with pytest.raises(api.MessageRefused, match="header lines"):
        api.parse(multipart(ATTACHED + b"Content-Transfer-Encoding: base64\n\n" + inner))


def test_many_attached_messages_side_by_side_are_accepted():
    assert len(api.parse(multipart(ATTACHED + b"\n" + of_size(100_000), 200)).attachments) == 200


@pytest.mark.parametrize("make", [html, lambda text: HEAD + b"\n" + text], ids=["html", "plain"])
def test_a_body_is_read_up_to_1_mb(make):
    text = api.parse(make(b"word\n" * (MB // 5 - 10) + b"near\n" + b"word\n" * 20 + b"far")).text
    assert "near" in text
    assert "far" not in text


def test_html_is_read_up_to_20000_tags():
    text = api.parse(html(b"<br>" * 19_999 + b"<p>near" + b"<br>" * 100_000 + b"far")).text
    assert text == "near"


def test_a_long_subject_is_cut():
    assert api.parse(b"Subject: " + b"x" * 100_000 + b"\n\n").subject == "x" * 998


def test_long_ordinary_html_is_left_as_it_is():
    row = '<tr><td><a href="https://shop.example/{0}"><b class="name">Item {0}</b></a></td></tr>\n'
    source = "<table>" + "".join(map(row.format, range(2_000))) + "</table>\n"
    assert api.parse(html(source.encode())).body.html == source


def numbered(pattern, count):
    return b"".join(pattern % number for number in range(count))


COSTLY = {
    "reopened tags": lambda: html(b"<p>" + numbered(b"<b id=%d>", 10_000) + b"<p>x" * 9_000),
    "reopened value": lambda: html(b"<p><b id='>" + b"x" * 500_000 + b"'>" + b"<p>x" * 19_000),
    "reopened link": lambda: html(b"<p><a" + numbered(b" a%d", 3_000) + b">" + b"<p>x" * 5_000),
    "attributes": lambda: html(b"x<p" + numbered(b" a%d", 140_000) + b">"),
    "merged attributes": lambda: html(b"x" + numbered(b"<body a%d>", 19_000)),
    "options": lambda: html(b"<select>" + b"<option selected>x" * 19_000),
    "nesting": lambda: html(b"<div>x" * 100_000),
    "stray ends": lambda: html(b"<span>x" * 20_000 + b"</q>" * 100_000),
    "misnesting": lambda: html(b"<a><div>x" * 10_000),
    "bad base64": lambda: HEAD + b"Content-Transfer-Encoding: base64\n\n" + b"eHh4!\n" * 8 * MB,
    "mbox quoting": lambda: HEAD + b"\nx\n" + b">From \n" * 7 * MB,
}
# The peak that getrusage gives would include that of the process that started this one.
READ_AND_REPORT = """
import re, resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from mailclassifier.engine.parsing.message import parse
email = parse(sys.stdin.buffer.read())
assert "x" in email.text and email.fingerprint()
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="It reads peak memory from Linux's /proc.")
@pytest.mark.parametrize("name", COSTLY)
def test_costly_mail_is_read_in_under_500_mb(name):
    command = [sys.executable, "-c", READ_AND_REPORT]
    done = subprocess.run(command, input=COSTLY[name](), stdout=subprocess.PIPE, check=True)
    assert int(done.stdout) < 500 * 1024


def test_deep_nesting_is_refused_even_in_disguise():
    disguised = nested(20_000).replace(b"multipart/mixed;", b"=?utf-8?q?=6Dultipart/mixed?= ;")
    with pytest.raises(api.MessageRefused, match="over the limit"):
        api.parse(disguised.replace(b"\n\n--", b"\n\n--decoy\n--"))
