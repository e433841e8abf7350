import pytest

from mailclassifier import api

from ..mail import message

SIGNATURE = "DKIM-Signature: v=1; a=rsa-sha256; d=shop.example; s=k; h=from; bh=eA==; b=eA==\n"
PASS = "mx.example.org; dkim=pass header.d=shop.example"
TRUSTED = ["MX.example.org", "mx.google.com"]
MICROSOFT = (
    "spf=pass (sender IP is 192.0.2.1)\n smtp.mailfrom=shop.example; dkim=pass (signature was"
    " verified)\n header.d=shop.example;dmarc=pass action=none header.from=shop.example;"
    "compauth=pass reason=100"
)


@pytest.fixture
def state(settings):
    def read(*reports, trusted=TRUSTED, above="", signature=SIGNATURE, sender="a@shop.example"):
        settings.MAILCLASSIFIER = {"AUTHSERV_IDS": trusted}
        lines = "".join(f"Authentication-Results: {report}\n" for report in reports)
        email = api.parse((above + lines + signature).encode() + message(sender=sender))
        return email.dkim, email.dkim_aligned

    return read


@pytest.mark.parametrize(
    "report",
    [
        "mx.google.com;\n dkim=pass header.i=@shop.example header.s=k header.b=Ab+/c;\n spf=pass"
        " (google.com: domain of a@shop.example designates 192.0.2.1) smtp.mailfrom=a@shop.example",
        "mx.example.org;\n\tdkim=pass (2048-bit key; unprotected) header.d=shop.example"
        ' header.i=@shop.example header.b="Ab;c";\n\tdkim-atps=neutral',
        "mx.example.org (amavisd-new); dkim=pass (1024-bit key) header.d=mail.shop.example",
        'mx.example.org 1; DKIM/1 = Pass reason="good; very" header.d = "Shop.Example"',
        "mx.example.org; dkim=fail header.d=old.example; dkim=pass(ok)header.d=shop.example",
    ],
    ids=["Gmail", "OpenDKIM", "Amavis", "versioned", "two signatures"],
)
def test_a_trusted_servers_pass_is_believed(state, report):
    assert state(report) == ("pass", True)


@pytest.mark.parametrize(
    ("result", "expected"),
    [("fail", "fail"), ("permerror", "fail"), ("temperror", "unverified"), ("new", "unverified")],
)
def test_other_results(state, result, expected):
    assert state(PASS.replace("pass", result))[0] == expected


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ("neutral (body hash did not verify)", "fail"),
        ("neutral\n (body hash did\n not verify)", "fail"),
        ('neutral reason="signature verification failed"', "fail"),
        ("neutral (no key)", "unverified"),
        ("neutral header.s=k (body hash did not verify)", "unverified"),
    ],
)
def test_neutral_is_a_failure_when_the_signature_was_checked(state, result, expected):
    assert state(PASS.replace("pass", result)) == (expected, True)


def test_both_spellings_of_an_international_domain_are_aligned():
    signed = SIGNATURE.replace("shop", "xn--mhle-0ra")
    assert api.parse(f"{signed}From: a@mühle.example\n\n".encode()).dkim_aligned


def test_with_no_report_mail_is_unverified_or_unsigned(state):
    assert state() == ("unverified", True)
    assert state(signature="") == ("none", False)
    assert state("mx.example.org; dkim=none", signature="") == ("none", False)


def test_one_server_may_add_several_reports(state):
    assert state("mx.example.org; spf=pass", PASS) == ("pass", True)


def test_microsofts_report_needs_its_switch_and_the_top_place(state):
    assert state(MICROSOFT)[0] == "unverified"
    assert state(MICROSOFT, trusted=["topmost"]) == ("pass", True)
    assert state("spf=none", MICROSOFT, trusted=["topmost"])[0] == "unverified"


def test_nobody_is_believed_by_default(state):
    assert state(PASS, trusted=[])[0] == "unverified"


@pytest.mark.parametrize(
    "reports",
    [
        ["mx.example.org.evil.example; dkim=pass header.d=shop.example"],
        ["(mx.example.org) evil.example; dkim=pass header.d=shop.example"],
        ["mx.example.org; dkim=none", PASS],
        ["mx.example.org; spf=pass (a (b); dkim=pass header.d=shop.example)"],
        ['mx.example.org; spf=pass smtp.mailfrom="a\\"; dkim=pass "@evil.example'],
        ["mx.example.org; spf=pass smtp.helo= =?utf-8?q?=3B_dkim=3Dpass?= ; dkim=none"],
        ["mx.example.org; x-dkim=pass; arc=pass (dkim=pass)"],
    ],
    ids=["longer id", "id in comment", "below", "comment", "quoted", "encoded", "other method"],
)
def test_a_forged_pass_is_not_believed(state, reports):
    assert state(*reports)[0] == "unverified"


def test_a_forgery_cannot_get_ahead_by_the_case_of_its_name(state):
    above = "Authentication-Results: x\nauthentication-results: mx.example.org; dkim=fail\n"
    assert state(PASS, above=above)[0] == "fail"


def test_a_report_in_the_body_or_an_attached_message_is_ignored(settings):
    settings.MAILCLASSIFIER = {"AUTHSERV_IDS": TRUSTED}
    inner = f"Authentication-Results: {PASS}\n{SIGNATURE}".encode() + message()
    for kind in (b"message/rfc822", b"text/plain"):
        assert api.parse(b"Subject: Hi\nContent-Type: %s\n\n%s" % (kind, inner)).dkim == "none"


@pytest.mark.parametrize(
    ("signer", "sender", "aligned"),
    [
        ("header.d=mail.shop.example", "a@news.shop.example", True),
        ("header.d=mailer.example", "a@shop.example", False),
        ("header.d=one.example.co.uk", "a@other-example.co.uk", False),
        ('header.i="x header.d=shop.example "@evil.example', "a@shop.example", False),
        ('header.i="@shop.example"@evil.example', "a@shop.example", False),
        ("header.d=evil.example; dkim=fail header.d=shop.example", "a@shop.example", False),
    ],
)
def test_alignment(state, signer, sender, aligned):
    assert state(f"mx.example.org; dkim=pass {signer}", sender=sender) == ("pass", aligned)
