"""Mail whose real content is inside winmail.dat, signed S/MIME or RTF."""

import base64
import struct
import subprocess
import sys
import time

import pytest
from compressed_rtf import compress
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.serialization import pkcs7
from hypothesis import given
from hypothesis import strategies as st
from trustme import CA

from mailclassifier import api

from ..mail import AWKWARD, message

PDF = ("bill.pdf", "application/pdf", b"%PDF-1.7\0\0")
RTF = rb"{\rtf1\ansi\ansicpg1252\deff0{\fonttbl{\f0\fswiss\fcharset0 Arial;}%s}\f0 %s\par}"


def only(kind, name, content):
    head = f"Subject: Hi\nContent-Type: {kind}; name={name}\nContent-Transfer-Encoding: base64\n\n"
    return head.encode() + base64.encodebytes(content)


def files(email):
    return [(file.filename, file.content_type, file.content) for file in email.attachments]


def attribute(level, name, data):
    return struct.pack("<BII", level, name, len(data)) + data + struct.pack("<H", sum(data) % 65536)


def properties(name, kind, data):
    return struct.pack("<IHHII", 1, kind, name, 1, len(data)) + data + bytes(-len(data) % 4)


def tnef(*attributes, kind=b"IPM.Microsoft Mail.Note\0"):
    codepage = attribute(1, 0x69007, struct.pack("<II", 1252, 0))
    return b'x\x9f>"\1\0' + codepage + attribute(1, 0x78008, kind) + b"".join(attributes)


def attached(name, content, more=b""):
    start = attribute(2, 0x69002, bytes(14)) + attribute(2, 0x18010, name + b"\0")
    return start + attribute(2, 0x6800F, content) + (more and attribute(2, 0x69005, more))


def body(name, data):
    return attribute(1, 0x69003, properties(name, 0x102, data))


def winmail(content):
    return only("application/ms-tnef", "winmail.dat", content)


@pytest.mark.parametrize("kind", ["application/ms-tnef", "application/octet-stream"])
def test_the_files_in_winmail_dat_take_its_place(kind):
    long_name = properties(0x3707, 0x1F, "Счёт за март.pdf\0".encode("utf-16-le"))
    content = tnef(attached(b"M\xe4rz.pdf", PDF[2]), attached(b"A~1.PDF", b"two", long_name))
    email = api.parse(message(body="See both.", files=[("winmail.dat", kind, content)]))
    assert email.text == "See both."
    assert files(email) == [("März.pdf", *PDF[1:]), ("Счёт за март.pdf", PDF[1], b"two")]


@pytest.mark.parametrize(
    "stored",
    [
        body(0x1009, compress(RTF % (b"", rb"Gr\'fc\'dfe"))),
        body(0x1013, b"<p>Gr\xfc\xdfe</p>"),
        attribute(1, 0x2800C, b"Gr\xfc\xdfe\0"),
    ],
    ids=["RTF", "HTML", "plain"],
)
def test_the_body_in_winmail_dat_is_read_when_there_is_no_other(stored):
    email = api.parse(winmail(tnef(stored)))
    assert (email.text, files(email)) == ("Grüße", [])


@pytest.mark.parametrize(
    "content",
    [
        b"not TNEF",
        tnef(attached(b"a.pdf", b"x" * 100))[:-50],
        tnef(kind=b"IPM.Microsoft Schedule.MtgReq\0"),
        tnef(attribute(1, 0x69003, b"\xff" * 4)),
        tnef(attribute(1, 0x69003, struct.pack("<IHHI", 1, 0x1003, 1, 2**32 - 1))),
    ],
    ids=["other", "cut short", "meeting", "endless properties", "endless values"],
)
def test_a_winmail_dat_that_is_not_read_whole_can_still_be_saved(content):
    started = time.process_time()
    assert files(api.parse(winmail(content)))[0] == ("winmail.dat", "application/ms-tnef", content)
    assert time.process_time() - started < 10


def sign(content, encoding=serialization.Encoding.DER, *options):
    signer = CA()
    key = serialization.load_pem_private_key(signer.private_key_pem.bytes(), None)
    certificate = x509.load_pem_x509_certificate(signer.cert_pem.bytes())
    builder = pkcs7.PKCS7SignatureBuilder().set_data(content)
    builder = builder.add_signer(certificate, key, hashes.SHA256())
    return builder.sign(encoding, [pkcs7.PKCS7Options.Binary, *options])


@pytest.mark.parametrize("kind", ["application/pkcs7-mime", "application/octet-stream"])
def test_an_opaque_signature_is_opened(kind):
    inner = message(html="<p>Your <b>bill</b></p>", files=[PDF])
    email = api.parse(only(kind, "smime.p7m", sign(inner)))
    assert (email.subject, email.text, files(email)) == ("Hi", "Your bill", [PDF])


def test_a_signed_winmail_dat_is_opened_twice():
    inner = winmail(tnef(attached(b"bill.pdf", PDF[2])))
    assert files(api.parse(only("application/pkcs7-mime", "smime.p7m", sign(inner)))) == [PDF]


@pytest.mark.parametrize("name", ["bill.pdf.p7m", "smime.p7m"])
def test_a_signed_document_and_unreadable_mail_stay_attachments(name):
    for content in sign(PDF[2]), b"\x30\x80encrypted":
        file = (name, "application/pkcs7-mime", content)
        assert files(api.parse(message(files=[file]))) == [file]


def test_a_signature_is_a_file_only_when_the_sender_attached_it():
    file = ("contract.p7s", "application/pkcs7-signature", b"0")
    assert files(api.parse(message(files=[file]))) == [file]
    signed = (AWKWARD / "smime-clear-signed.eml").read_bytes()
    assert files(api.parse(signed.replace(b"x-pkcs7-signature", b"pgp-signature"))) == []


@pytest.mark.parametrize(
    ("fonts", "source", "text"),
    [
        (rb"{\f1\fcharset204 Arial;}", rb"\f1\'d1\'f7\'b8\'f2", "Счёт"),
        (b"", rb"Hi \u-10179?\u-8704?", "Hi 😀"),
        (b"", rb"C:\\f1\\fldinst", r"C:\f1\fldinst"),
        (
            b"",
            rb'{\field{\*\fldinst{HYPERLINK "https://a.example"}}{\fldrslt{Pay}}} now',
            "Pay now",
        ),
        (b"", rb"{\*\htmltag64 <p>}Due{\*\htmltag72 </p>}", "Due"),
        (rb"\f1" * 50_000 + rb"\fcharset0" * 5_000, b"Due", "Due"),
        (b"", rb'{\field{\*\fldinst{HYPERLINK ""}}}' * 9_000 + b"Due", "Due"),
    ],
    ids=["font's charset", "emoji", "backslash", "link", "from HTML", "many fonts", "many links"],
)
def test_an_rtf_body_is_read(fonts, source, text):
    email = api.parse(only("application/rtf", "rtf-body.rtf", RTF % (fonts, source)))
    assert (email.text, files(email)) == (text, [])


def test_rtf_stays_a_file_if_it_was_attached_or_holds_a_picture():
    letter = ("letter.rtf", "application/rtf", RTF % (b"", b"Due"))
    assert files(api.parse(message(body="", files=[letter]))) == [letter]
    picture = RTF % (b"", rb"{\pict\pngblip " + b"0f" * 2_000_000 + b"}Due")
    email = api.parse(only("application/rtf", "rtf-body.rtf", picture))
    assert (email.text, len(email.attachments)) == ("Due", 1)


WRAPPED = [
    ("application/ms-tnef", "winmail.dat", tnef(body(0x1013, b"<p>x"), attached(b"a.pdf", b"x"))),
    ("application/pkcs7-mime", "smime.p7m", sign(message(files=[PDF]))),
    ("application/rtf", "rtf-body.rtf", RTF % (b"", rb"Gr\'fc\u223?e")),
]


@given(st.sampled_from(WRAPPED), st.integers(0, 400), st.binary(max_size=3), st.integers(0, 3))
def test_damage_inside_a_wrapper_never_refuses_the_message(wrapped, place, patch, lost):
    kind, name, content = wrapped
    place %= len(content)
    email = api.parse(only(kind, name, content[:place] + patch + content[place + lost :]))
    assert email.subject == "Hi"
    assert email.text.encode() is not None
    assert all(isinstance(file.content, bytes) for file in email.attachments)


def test_ordinary_mail_imports_none_of_the_libraries():
    script = (
        "import sys; from mailclassifier.engine.parsing.message import parse;"
        "parse(sys.stdin.buffer.read()); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], input=message(files=[PDF]))
    assert not {b"asn1crypto", b"idna", b"striprtf", b"tnefparse"} & set(loaded.split())
