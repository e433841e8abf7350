import io

import pytest
from django.db import OperationalError, connection

from mailclassifier.engine.parsing.limits import MAX_MESSAGE_BYTES
from mailclassifier.models import Email
from mailclassifier.rest.bodies import MAX_JSON_BYTES
from mailclassifier.services.mail import ingest

from ..mail import receipt
from .conftest import refusal, send


class Unread(io.BytesIO):
    def read(self, size=-1):
        raise AssertionError("The body was read.")


def test_the_largest_message_whatever_the_sites_upload_limit(rest, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 100
    raw = receipt().ljust(MAX_MESSAGE_BYTES, b"x")
    assert send(rest, raw).status_code == 201
    assert Email.objects.get().size == MAX_MESSAGE_BYTES


@pytest.mark.parametrize(
    ("path", "limit"),
    [
        ("/api/messages", MAX_MESSAGE_BYTES),
        ("/api/classify", MAX_MESSAGE_BYTES),
        ("/api/classify/text", MAX_JSON_BYTES),
    ],
)
def test_too_large_is_refused_unread(rest, path, limit):
    response = send(rest, b"x", path, CONTENT_LENGTH=str(limit + 1), **{"wsgi.input": Unread()})
    assert refusal(response) == (413, "too_large")
    assert f"{limit >> 20} MB" in response.json()["detail"]


def test_what_is_not_a_whole_message_is_not_stored(rest):
    raw = receipt()
    cut = {"wsgi.input": io.BytesIO(raw[:-20])}
    assert refusal(send(rest, raw, **cut)) == (400, "incomplete_body")
    assert refusal(send(rest, raw, CONTENT_LENGTH="")) == (411, "length_required")
    assert refusal(send(rest, b"Not mail at all")) == (422, "message_refused")
    form = rest.post("/api/messages", {"file": io.BytesIO(raw)})
    assert refusal(form) == (415, "wrong_content_type")
    assert not Email.objects.exists()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"{", (400, "bad_request")),
        (b'{"body": "\xff"}', (400, "bad_request")),
        (b"[" * 5000, (400, "bad_request")),
        (b"[]", (422, "invalid")),
        (b'{"body": 3}', (422, "invalid")),
        (b'{"body": "%s"}' % (b"x" * 6000), (413, "too_large")),
    ],
    ids=range(6),
)
def test_bad_json(rest, settings, body, expected):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 6000
    assert refusal(rest.post("/api/classify/text", body, "application/json")) == expected


def test_half_a_surrogate_pair(rest):
    body = rb'{"subject": "\ud800", "body": "order \udc00", "sender": "\ud800@a.example"}'
    assert rest.post("/api/classify/text?reasons=1", body, "application/json").status_code == 200


def test_a_database_that_is_down(rest, caplog):
    def fail(*arguments):
        raise OperationalError("private")

    with connection.execute_wrapper(fail):
        assert refusal(send(rest, receipt())) == (503, "unavailable")
    assert "private" not in caplog.text


@pytest.mark.django_db(transaction=True)
def test_atomic_requests_do_not_delay_the_commit(rest, monkeypatch):
    def watched(*arguments):
        in_transaction.append(connection.in_atomic_block)
        return ingest_many(*arguments)

    in_transaction, ingest_many = [], ingest.ingest_many
    monkeypatch.setattr(ingest, "ingest_many", watched)
    monkeypatch.setitem(connection.settings_dict, "ATOMIC_REQUESTS", True)
    assert send(rest, receipt()).status_code == 201
    assert in_transaction == [False]
