import base64
import email.message
import hmac
import json
import sys
from urllib.parse import urlencode

import pytest
from anymail.inbound import AnymailInboundMessage
from anymail.signals import AnymailInboundEvent, inbound
from bs4 import BeautifulSoup
from django.core import checks
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.urls import include, path
from django.utils.module_loading import import_string
from hypothesis import given
from hypothesis import strategies as st

from mailclassifier import api
from mailclassifier.models import Email
from mailclassifier.sources.flattening import flatten

from .. import mail
from .contract import HARD_TO_CARRY, NOT_MAIL, SourceContract, on_the_wire

pytestmark = pytest.mark.django_db(transaction=True)
urlpatterns = [path("anymail/", include("anymail.urls")), path("", include("project.urls"))]

BINARY = bytes(range(256)) + b"\r\n\n\r\r\n"
TEXT = on_the_wire(mail.message("Grüße", "Schöne Grüße\n", Received="from a\t by  b"))


@pytest.fixture(autouse=True)
def _anymail(settings):
    settings.ROOT_URLCONF = __name__
    settings.ANYMAIL = {"WEBHOOK_SECRET": "user:secret"}
    settings.MAILCLASSIFIER = {"ANYMAIL_MAILBOX": "robin"}


def post(provider, data, **options):
    headers = {"Authorization": f"Basic {base64.b64encode(b'user:secret').decode()}"}
    client = Client(raise_request_exception=False, headers=headers)
    return client.post(f"/anymail/{provider}/inbound/", data, **options).status_code


def post_json(provider, data, **options):
    return post(provider, data, content_type="application/json", **options)


def through_sparkpost(raw):
    content = {"email_rfc822": base64.b64encode(raw).decode(), "email_rfc822_is_base64": True}
    event = {"protocol": "smtp", "content": content}
    return post_json("sparkpost", [{"msys": {"relay_message": event}}])


class Provider:
    """Posts a message again until the webhook answers 200."""

    def __init__(self):
        self.waiting = []

    def offer(self, raw):
        self.waiting.append(raw)

    def run(self):
        self.waiting = [raw for raw in self.waiting if through_sparkpost(raw) != 200]


class TestContract(SourceContract):
    # Anymail's own webhook takes only UTF-8 from this provider.
    hard_to_carry = HARD_TO_CARRY.decode("latin-1").replace("iso-8859-1", "utf-8").encode()

    @pytest.fixture(params=[False, True], ids=["autocommit", "ATOMIC_REQUESTS"])
    def source(self, request, mailbox, monkeypatch):
        monkeypatch.setitem(connection.settings_dict, "ATOMIC_REQUESTS", request.param)
        return Provider()


@pytest.mark.parametrize(
    "deliver",
    [
        through_sparkpost,
        lambda raw: post_json("postmark", {"RawEmail": raw.decode()}),
        lambda raw: post("sendgrid", {"email": raw.decode()}),
    ],
    ids=["SparkPost", "Postmark", "SendGrid"],
)
@pytest.mark.filterwarnings("ignore:.*SendGrid")
def test_the_original_is_stored_where_the_provider_gives_it(deliver):
    assert deliver(TEXT) == 200
    assert Email.objects.get(mailbox__slug="robin").raw == TEXT


@pytest.mark.parametrize("provider", ["MailerSend", "Mailgun", "Mandrill", "Postal"])
def test_the_original_from_providers_that_sign_their_posts(provider, rf, settings):
    settings.ANYMAIL |= dict.fromkeys(
        ["MAILERSEND_INBOUND_SECRET", "MAILGUN_API_KEY", "POSTAL_WEBHOOK_KEY"], "key"
    )
    text = "Subject:  Oddly  spaced\n\nGrüße\n"
    as_json = {"content_type": "application/json"}
    request = {
        "MailerSend": rf.post("/", {"type": "inbound.message", "data": {"raw": text}}, **as_json),
        "Mailgun": rf.post("/", {"body-mime": text, "timestamp": 1}),
        "Mandrill": rf.post(
            "/", {"mandrill_events": json.dumps([{"event": "inbound", "msg": {"raw_msg": text}}])}
        ),
        "Postal": rf.post("/", {"message": text}, **as_json),
    }[provider]
    kind = "Combined" if provider == "Mandrill" else "Inbound"
    view = import_string(f"anymail.webhooks.{provider.lower()}.{provider}{kind}WebhookView")
    for event in view().parse_events(request):
        inbound.send(view, event=event, esp_name=view.esp_name)
    assert Email.objects.get().raw == text.encode()


def eight_bit(*texts, encoding=None):
    """A message with a part for each charset and text. `encoding` overrules the charsets."""
    parts = (
        f"--b\r\nContent-Type: text/plain; charset={charset}\r\n"
        f"Content-Transfer-Encoding: 8bit\r\n\r\n{text}\r\n".encode(encoding or charset)
        for charset, text in texts
    )
    head = b"From: zoe@example.org\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n"
    return head + b"".join(parts) + b"--b--\r\n"


def signed_by_mailgun(fields):
    signature = hmac.new(b"key", b"1token", "sha256").hexdigest()
    return {"timestamp": "1", "token": "token", "signature": signature} | fields


def as_multipart(provider, fields):
    """The test client's own encoder would take the bytes for text."""
    body = b"".join(
        b'--form\r\nContent-Disposition: form-data; name="%b"\r\n\r\n%b\r\n'
        % (name.encode(), value if isinstance(value, bytes) else value.encode())
        for name, value in fields.items()
    )
    return post(provider, body + b"--form--\r\n", content_type="multipart/form-data; boundary=form")


FORMS = {
    "SendGrid": lambda raw: as_multipart("sendgrid", {"email": raw}),
    "Mailgun": lambda raw: as_multipart("mailgun", signed_by_mailgun({"body-mime": raw})),
    "Mailgun, URL-encoded": lambda raw: post(
        "mailgun",
        urlencode(signed_by_mailgun({"body-mime": raw})),
        content_type="application/x-www-form-urlencoded",
    ),
}
AS_TEXT = FORMS | {"Postmark": lambda raw: post_json("postmark", {"RawEmail": raw.decode()})}
TEXTS = [
    [("iso-8859-1", "Schöne Grüße")],
    [("windows-1252", "5 € “each”"), ("utf-8", "Zoë"), ("koi8-r", "Привет")],
    [("shift_jis", "こんにちは")],
]


@pytest.mark.filterwarnings("ignore:.*SendGrid")
class TestEightBitMail:
    @pytest.fixture(autouse=True)
    def _mailgun(self, settings):
        settings.ANYMAIL |= {"MAILGUN_API_KEY": "key"}

    @pytest.mark.parametrize("texts", TEXTS)
    @pytest.mark.parametrize("provider", FORMS)
    def test_posted_as_it_was_sent(self, provider, texts):
        assert FORMS[provider](eight_bit(*texts)) == 200
        assert Email.objects.get().raw == eight_bit(*texts)

    @pytest.mark.parametrize("texts", TEXTS)
    @pytest.mark.parametrize("provider", AS_TEXT)
    def test_decoded_by_the_provider(self, provider, texts):
        assert AS_TEXT[provider](eight_bit(*texts, encoding="utf-8")) == 200
        assert Email.objects.get().raw == eight_bit(*texts)

    @pytest.mark.parametrize("charset", ["iso-8859-1", "no-such-charset"])
    def test_text_that_does_not_fit_its_charset(self, charset):
        assert AS_TEXT["Postmark"](eight_bit((charset, "Grüße, 5 €"), encoding="utf-8")) == 200
        assert api.parse(Email.objects.get().raw).text.strip() == "Grüße, 5 €"

    def test_letters_that_are_missing_from_postmark_s_original(self):
        original = eight_bit(*TEXTS[0]).decode(errors="replace")
        assert post_json("postmark", {"RawEmail": original, "TextBody": "Schöne Grüße"}) == 200
        assert Email.objects.get().raw == eight_bit(*TEXTS[0])

    def test_mailgun_s_files_may_still_be_over_the_limit_on_forms(self, settings):
        settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2_000
        fields = {
            "message-headers": json.dumps([["From", "zoe@example.org"]]),
            "attachment-count": "1",
            "attachment-1": SimpleUploadedFile("a.bin", BINARY * 20, "application/zip"),
        }
        assert post("mailgun", signed_by_mailgun(fields)) == 200
        assert api.parse(Email.objects.get().raw).attachments[0].content == BINARY * 20


def test_the_original_from_amazon_ses():
    # Its webhook cannot be imported without boto3, so this is the event that it would send.
    action = {"type": "SNS", "encoding": "BASE64"}
    theirs = {"receipt": {"action": action}, "content": base64.b64encode(TEXT).decode()}
    message = AnymailInboundMessage.parse_raw_mime_bytes(TEXT)
    event = AnymailInboundEvent(event_type="inbound", message=message, esp_event=theirs)
    inbound.send(None, event=event, esp_name="Amazon SES")
    assert Email.objects.get().raw == TEXT


def test_a_message_that_comes_in_pieces_is_put_together_once():
    event = {
        "FromFull": {"Email": "zoe@example.org", "Name": "Zoë"},
        "Subject": "Grüße " * 20,
        "TextBody": "Schöne Grüße",
        "HtmlBody": "<p>Schöne Grüße</p>",
        "Headers": [
            {"Name": "Message-ID", "Value": "<1@example.org>"},
            {"Name": "Content-Transfer-Encoding", "Value": "quoted-printable"},
        ],
        "Attachments": [
            {"Name": name, "ContentType": kind, "Content": base64.b64encode(BINARY).decode()}
            for name, kind in [("plän.pdf", "application/pdf"), ("a.csv", "text/csv")]
        ],
    }
    assert post_json("postmark", event) == post_json("postmark", event) == 200
    parsed = api.parse(Email.objects.get().raw)
    assert (parsed.sender_name, parsed.subject) == ("Zoë", event["Subject"].strip())
    assert parsed.text == "Schöne Grüße"
    files = [(file.filename, file.content) for file in parsed.attachments]
    assert files == [("plän.pdf", BINARY), ("a.csv", BINARY)]


def test_plain_mail_from_postmark_is_read_and_tagged_by_its_text(mailbox, client, admin_user):
    text = "Your invoice 7741 is ready. The amount due is 58.20 EUR, payable by 31 March."
    event = {"FromFull": {"Email": "a@tarn.example"}, "TextBody": text, "HtmlBody": ""}
    assert post_json("postmark", event) == post_json("postmark", event) == 200
    stored = Email.objects.get()
    assert (stored.snippet, stored.category.slug) == (text, "billing")
    mailbox.members.add(admin_user)
    client.force_login(admin_user)
    page = BeautifulSoup(client.get(stored.get_absolute_url()).text, "html.parser")
    assert page.select_one("div.mc-text").text == text


def test_one_message_by_two_routes_is_stored_once():
    raw = on_the_wire(mail.message(html="<p>Hi</p>", files=[("a.bin", "image/png", BINARY)]))
    assert through_sparkpost(raw) == 200
    message = AnymailInboundMessage.parse_raw_mime_bytes(raw)
    pieces = AnymailInboundMessage.construct(
        headers=message.items(),
        text=message.text,
        html=message.html,
        attachments=message.attachments,
    )
    for again in (message, pieces):
        inbound.send(
            None, event=AnymailInboundEvent(event_type="inbound", message=again), esp_name="X"
        )
    assert Email.objects.get().raw == raw


@pytest.mark.parametrize("file", sorted(mail.AWKWARD.glob("*.eml")), ids=lambda file: file.stem)
def test_awkward_mail_is_the_same_after_being_parsed_and_flattened(file):
    raw = file.read_bytes().removeprefix(b"\xef\xbb\xbf")
    raw = raw if b"\n" in raw else raw.replace(b"\r", b"\n")
    flat = flatten(AnymailInboundMessage.parse_raw_mime_bytes(raw))
    assert api.parse(flat).fingerprint() == api.parse(raw).fingerprint()


@given(st.text("ab:\r\n \t"))
def test_a_header_s_value_cannot_add_a_header(value):
    message = email.message.Message()
    message.set_raw("Subject", value)
    message.set_payload("Body")
    again = email.message_from_bytes(flatten(message))
    assert (again.keys(), again.get_payload()) == (["Subject"], "Body")


def test_a_refusal_is_logged_and_an_event_with_no_message_is_passed_over(caplog):
    assert through_sparkpost(NOT_MAIL) == 200
    assert "PDF" in caplog.text
    inbound.send(None, event=AnymailInboundEvent(event_type="inbound_failed"), esp_name="X")
    assert not Email.objects.exists()


def test_it_is_off_without_the_setting(settings):
    settings.MAILCLASSIFIER = {}
    assert through_sparkpost(TEXT) == 200
    assert not Email.objects.exists()


def test_checks(settings, monkeypatch):
    def errors():
        return [
            found.id for found in checks.run_checks(tags=["mailclassifier"]) if found.is_serious()
        ]

    assert errors() == []
    settings.MAILCLASSIFIER = {"ANYMAIL_MAILBOX": "help@example.org", "DJANGO_MAILBOX": True}
    assert sorted(errors()) == ["mailclassifier.E003", "mailclassifier.E004"]
    monkeypatch.setitem(sys.modules, "anymail", None)
    settings.MAILCLASSIFIER = {"ANYMAIL_MAILBOX": "robin"}
    assert errors() == ["mailclassifier.E002"]
