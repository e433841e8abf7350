"""Outlook .msg files, as a library other than the one that reads them writes them."""

import email
import io
import json
from datetime import UTC, datetime

import compressed_rtf
import pytest
from aspose.email_foss.cfb import CFBDocument, CFBStorage, CFBWriter
from aspose.email_foss.msg import MapiMessage
from hypothesis import given
from hypothesis import strategies as st
from oxmsg.domain import constants as ids

from mailclassifier import api
from mailclassifier.models import Email
from mailclassifier.sources.files import read_stream

from ..mail import AWKWARD
from .packing import as_tar, as_zip, mail_import, run, upload, write

INTEGER, TEXT, TIME, BYTES = 0x3, 0x1F, 0x40, 0x102
SENT = datetime(2026, 3, 3, 9, 20, tzinfo=UTC)
BILL = "Your invoice 7741 for March is ready. The amount due is 58.20 EUR, payable by 31 March."
BINARY = bytes(range(256)) * 40


def outlook(subject="Ihre Rechnung für März", body=BILL, **properties):
    message = MapiMessage.create(subject, body)
    properties = {
        "SENDER_NAME": "Quist, Mära",
        "SENDER_EMAIL_ADDRESS": "/O=TARN/OU=FIRST/CN=RECIPIENTS/CN=MQUIST",
        "SENDER_SMTP_ADDRESS": "mara@tarn.example",
        "CLIENT_SUBMIT_TIME": SENT,
    } | properties
    kinds = {str: TEXT, datetime: TIME, bytes: BYTES, int: INTEGER}
    for name, value in properties.items():
        message.set_property(getattr(ids, f"PID_{name}"), kinds[type(value)], value)
    message.add_recipient("robin@example.org", display_name="Okafor, Robin")
    message.add_recipient("sam@example.org", recipient_type=2)
    return message


def read(content):
    [found] = read_stream(io.BytesIO(content), "a.msg", "a.msg")
    return found.raw


def parsed(message):
    return api.parse(read(message.to_bytes()))


def test_it_is_imported_uploaded_and_classified_and_stored_once(tmp_path, mailbox):
    message = outlook("Your invoice")
    message.add_attachment("a.pdf", BINARY)
    content = message.to_bytes()
    files = {"a.msg": content, "b.zip": as_zip({"b": content}), "c.tar": as_tar({"c.MSG": content})}
    lines = run("mail_classify", write(tmp_path, files), "--json").out.splitlines()
    assert [json.loads(line)["category"] for line in lines] == ["billing"] * 3
    assert "Duplicates: 2\nRefused: 0" in mail_import(tmp_path).out
    assert upload(mailbox, files).duplicates == 3
    assert Email.objects.get().subject == "Your invoice"


def test_mail_that_never_left_exchange():
    message = parsed(
        outlook(INTERNET_MESSAGE_ID="<1@tarn.example>", IN_REPLY_TO_ID="<0@a.example>")
    )
    assert (message.sender_name, message.sender) == ("Quist, Mära", "mara@tarn.example")
    assert (message.subject, message.date, message.text) == ("Ihre Rechnung für März", SENT, BILL)
    assert message.recipients == ["robin@example.org", "sam@example.org"]
    assert (message.message_id, message.ancestors) == ("1@tarn.example", ["0@a.example"])


def test_a_sender_with_only_a_name_in_exchange():
    message = parsed(outlook(SENDER_SMTP_ADDRESS="", SENDER_NAME="Mara Quist"))
    assert (message.sender_name.strip('"'), message.sender) == ("Mara Quist", "")


def test_the_headers_that_it_arrived_with_are_kept():
    headers = (
        "Microsoft Mail Internet Headers Version 2.0\r\n"
        "Received: by a\r\n\tfor b\r\nReceived: by c\r\n"
        "From: Tarn <news@tarn.example>\r\nList-Id: <news.tarn.example>\r\n"
        "Content-Type: application/ms-tnef\r\nContent-Transfer-Encoding: binary\r\n\r\n\0"
    )
    message = parsed(outlook(TRANSPORT_MESSAGE_HEADERS=headers))
    assert (message.sender, message.list_id) == ("news@tarn.example", "news.tarn.example")
    assert (len(message.headers["received"]), message.text, message.attachments) == (2, BILL, ())


def test_html_pictures_files_and_attached_messages():
    html = "<p>Привет <img src='cid:logo'></p>".encode("cp1251")
    message = outlook(HTML=html, INTERNET_CODEPAGE=1251)
    message.add_attachment("logo.png", b"\x89PNG", content_id="logo")
    message.add_attachment("Plän; 2.txt", BINARY)
    inner = outlook("Inner")
    inner.add_attachment("deep.bin", BINARY)
    message.add_embedded_message_attachment(inner)
    message = parsed(message)
    assert message.text.strip() == "Привет"
    assert [image.content for image in message.inline_images] == [b"\x89PNG"]
    file, attached = message.attachments
    assert (file.filename, file.content, attached.filename) == ("Plän; 2.txt", BINARY, "Inner.eml")
    inner = api.parse(attached.content)
    assert (inner.subject, inner.date, inner.attachments[0].content) == ("Inner", SENT, BINARY)


def test_a_body_that_is_only_rtf():
    rtf = b"{\\rtf1\\ansi The amount due is 58.20 EUR.}"
    message = parsed(outlook(body="", RTF_COMPRESSED=compressed_rtf.compress(rtf)))
    assert (message.text.strip(), message.attachments) == ("The amount due is 58.20 EUR.", ())


def test_signed_mail():
    signed = (
        b"Content-Type: multipart/signed; boundary=b\r\n\r\n--b\r\n\r\nNine suits me\r\n--b\r\n"
        b"Content-Type: application/pkcs7-signature\r\n\r\nx\r\n--b--\r\n"
    )
    message = outlook(body="", MESSAGE_CLASS="IPM.Note.SMIME.MultipartSigned")
    message.add_attachment("smime.p7m", signed, mime_type="multipart/signed")
    assert parsed(message).text.strip() == "Nine suits me"


def test_signed_mail_whose_text_is_inside_the_signature():
    signed = email.message_from_bytes((AWKWARD / "smime-opaque-signed.eml").read_bytes())
    message = outlook(body="", MESSAGE_CLASS="IPM.Note.SMIME")
    message.add_attachment("smime.p7m", signed.get_payload(decode=True))
    assert "58.20 EUR" in parsed(message).text


def test_a_property_cannot_add_a_header():
    forged = "x\r\nList-Id: <forged>"
    message = outlook(forged, SENDER_NAME=forged, INTERNET_MESSAGE_ID=forged)
    message.add_attachment(forged, b"x", mime_type=forged, content_id=forged)
    assert b"\nList-Id" not in read(message.to_bytes())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (outlook(MESSAGE_CLASS="IPM.Contact").to_bytes(), "not mail: it is an Outlook item"),
        (
            CFBWriter.to_bytes(CFBDocument(CFBStorage("Root Entry"))),
            "not mail: it is an Office document",
        ),
        (outlook().to_bytes()[:1_000], "damaged"),
    ],
    ids=["contact", "document", "cut"],
)
def test_refusals_say_why(content, cause):
    assert cause in str(read(content))


def with_a_file():
    message = outlook()
    message.add_attachment("a.bin", BINARY)
    return message.to_bytes()


WHOLE = with_a_file()


@given(st.integers(8, len(WHOLE) - 1))
def test_a_cut_file_is_refused_or_whole(end):
    raw = read(WHOLE[:end])
    assert isinstance(raw, api.MessageRefused) or raw == read(WHOLE)


@given(st.dictionaries(st.integers(8, len(WHOLE) - 1), st.integers(0, 255), max_size=8))
def test_no_damage_raises(changes):
    content = bytes(changes.get(at, byte) for at, byte in enumerate(WHOLE))
    assert isinstance(read(content), bytes | api.MessageRefused)
