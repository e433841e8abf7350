import base64
import socketserver
import threading

import dkim
import dns.message
import dns.rcode
import dns.resolver
import dns.rrset
import pytest
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import rsa

from mailclassifier import api
from mailclassifier.services.mail import reading

from ..mail import message

KEY = rsa.generate_private_key(65537, 2048)
PRIVATE = KEY.private_bytes(
    forms.Encoding.PEM, forms.PrivateFormat.TraditionalOpenSSL, forms.NoEncryption()
)
PUBLIC = KEY.public_key().public_bytes(forms.Encoding.DER, forms.PublicFormat.SubjectPublicKeyInfo)
RECORD = "v=DKIM1; k=rsa; p=" + base64.b64encode(PUBLIC).decode()
SILENCE = object()


class Answer(socketserver.BaseRequestHandler):
    def handle(self):
        data, connection = self.request
        query = dns.message.from_wire(data)
        name = query.question[0].name
        domain = name.to_text(omit_final_dot=True).removeprefix("k._domainkey.")
        self.server.asked.append(domain)
        record, response = self.server.records.get(domain), dns.message.make_response(query)
        if record is SILENCE:
            return
        if record is None:
            response.set_rcode(dns.rcode.NXDOMAIN)
        else:
            strings = f'"{record[:250]}" "{record[250:]}"'
            response.answer.append(dns.rrset.from_text(name, 60, "IN", "TXT", strings))
        connection.sendto(response.to_wire(), self.client_address)


@pytest.fixture(autouse=True)
def zone(monkeypatch, settings):
    """The only DNS server that these tests can reach."""
    with socketserver.UDPServer(("127.0.0.1", 0), Answer) as server:
        server.records, server.asked = {"shop.example": RECORD}, []
        resolver = dns.resolver.Resolver(configure=False)
        resolver.nameservers, resolver.port = ["127.0.0.1"], server.server_address[1]
        monkeypatch.setattr(dns.resolver, "default_resolver", resolver)
        settings.MAILCLASSIFIER = {"VERIFY_DKIM": True}
        reading._verifier.cache_clear()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def signed(*domains, body="Hello."):
    """The first domain's signature is the topmost."""
    raw = message(sender="hello@shop.example", body=body)
    for domain in reversed(domains or ["shop.example"]):
        raw = dkim.sign(raw, b"k", domain.encode(), PRIVATE, linesep=b"\n") + raw
    return raw


def state(raw):
    email = api.parse(raw)
    return email.dkim, email.dkim_aligned


def test_a_good_signature_passes_however_it_was_saved_and_its_key_is_fetched_once(zone):
    raw = signed()
    for copy in (raw, raw.replace(b"\n", b"\r\n"), b"From hello Tue Mar 10\n" + raw):
        assert state(copy) == ("pass", True)
    assert zone.asked == ["shop.example"]


@pytest.mark.parametrize(
    "change",
    [(b"Hello.", b"Pay me."), (b"Subject: Hello", b"Subject: Pay"), (b"v=1;", b";;=")],
    ids=["body", "subject", "signature"],
)
def test_altered_mail_fails(change):
    assert state(signed().replace(*change))[0] == "fail"


@pytest.mark.parametrize("record", [None, "v=DKIM1; p=", "p=AAAA", "p=MAA=", "junk", RECORD[:-40]])
def test_a_missing_revoked_or_broken_key_fails(zone, record):
    zone.records["shop.example"] = record
    assert state(signed())[0] == "fail"


def test_another_domains_signature_passes_unaligned(zone):
    zone.records = {"mailer.example": RECORD}
    assert state(signed("shop.example", "mailer.example")) == ("pass", False)


def test_silence_is_unverified_and_remembered_only_of_the_silent_domain(zone, settings):
    settings.MAILCLASSIFIER = {"VERIFY_DKIM": True, "DKIM_TIMEOUT": 0.5}
    zone.records["slow.example"] = SILENCE
    assert state(signed("slow.example", "shop.example"))[0] == "unverified"
    assert state(signed("slow.example", "shop.example")) == ("pass", True)
    assert zone.asked == ["slow.example", "shop.example"]


def test_at_most_five_keys_are_fetched_for_a_message(zone):
    state(signed(*(f"{number}.example" for number in range(8))))
    assert len(zone.asked) == 5


def test_nothing_is_looked_up_by_default(zone, settings):
    settings.MAILCLASSIFIER = {}
    assert (state(signed()), zone.asked) == (("unverified", True), [])


def test_nothing_is_looked_up_after_a_trusted_report(zone, settings):
    settings.MAILCLASSIFIER = {"VERIFY_DKIM": True, "AUTHSERV_IDS": ["mx.example.org"]}
    raw = b"Authentication-Results: mx.example.org; dkim=fail\n" + signed()
    assert (state(raw)[0], zone.asked) == ("fail", [])


@pytest.mark.parametrize("filler", [b" " * 10**6, b"\n" * 10**6, b"x" * 11 * 2**20], ids=len)
def test_mail_that_is_too_costly_to_check_is_unverified(zone, filler):
    assert (state(signed() + filler + b"x")[0], zone.asked) == ("unverified", [])
