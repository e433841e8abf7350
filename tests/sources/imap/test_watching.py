import os
import signal
import threading
import time
from contextlib import contextmanager
from io import StringIO

import pytest
from django.core.management import call_command
from django.db import OperationalError, connection
from django.utils import timezone

from mailclassifier.models.imap import ImapAccount
from mailclassifier.sources import importing
from mailclassifier.sources.imap import secrets, watching
from mailclassifier.sources.imap.server import Server

from ... import mail
from ...dovecot import PASSWORD
from ...imap_providers import THROTTLED, Refusing
from ...imap_proxy import Provider
from ...servers import wait_for
from .people import labels

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def idles(monkeypatch):
    """One item for each IDLE. No poll comes during a test, so only IDLE can bring mail."""
    begun, idle = [], Server.idle

    def spy(self, *arguments):
        begun.append(self)
        return idle(self, *arguments)

    monkeypatch.setattr(Server, "idle", spy)
    monkeypatch.setattr(watching, "IDLE_SECONDS", 600)
    monkeypatch.setattr(watching, "LOOK_SECONDS", 0.05)
    return begun


@contextmanager
def watched():
    def watch():
        watching.watch(ImapAccount.objects.filter(enabled=True), stop, lambda *news: None)
        connection.close()

    stop = threading.Event()
    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_mail_and_corrections_come_at_once_over_tls(robin, dovecot, idles):
    robin.configure(security="tls", port=dovecot.tls_port, authority=dovecot.authority)
    robin.configure(write_back="keywords")
    with watched():
        wait_for(lambda: idles)
        robin.receive("Gas")
        wait_for(lambda: robin.sees()["INBOX", "Gas"] == {"sorted-billing"})
        robin.retag("Gas", add=["sorted-travel"])
        assert wait_for(labels) == {"Gas": ("travel", "imap")}
    assert len(set(idles)) == 1
    assert ImapAccount.objects.get().leased_until is None


def test_it_reconnects_and_fetches_what_it_missed(robin, dovecot, idles):
    with watched():
        wait_for(lambda: idles)
        dovecot.admin("kick", robin.username)
        dovecot.stop()
        try:
            wait_for(lambda: "Could not connect" in ImapAccount.objects.get().problem)
        finally:
            dovecot.start()
        with dovecot.client(robin.username) as client:
            client.append("INBOX", mail.message("A"))
        assert wait_for(robin.subjects) == ["A"]
        wait_for(lambda: not ImapAccount.objects.get().problem)


def test_idle_is_renewed_and_other_folders_are_read_when_due(robin, idles, monkeypatch):
    monkeypatch.setattr(watching, "IDLE_SECONDS", 0.01)
    robin.map("Work")
    with watched():
        wait_for(lambda: len(idles) > 1)
        robin.append(mail.message("A"), folder="Work")
        robin.configure(due_at=timezone.now())
        assert wait_for(robin.subjects) == ["A"]
    assert len(set(idles)) == 1


def test_a_server_without_idle_is_polled(old_robin, idles, monkeypatch):
    monkeypatch.setattr(watching, "IDLE_SECONDS", 0.01)
    with watched():
        wait_for(lambda: ImapAccount.objects.get().synced_at)
        old_robin.append(mail.message("A"))
        old_robin.configure(due_at=timezone.now())
        assert wait_for(old_robin.subjects) == ["A"]
    assert not idles


@pytest.mark.parametrize("refused", [rb"^IDLE", rb'^EXAMINE "INBOX"'])
def test_it_polls_where_it_cannot_idle(robin, proxy, idles, monkeypatch, refused):
    monkeypatch.setattr(watching, "IDLE_SECONDS", 0.01)
    robin.map("Work")
    proxy.provider = Refusing(refused)
    with watched():
        wait_for(lambda: ImapAccount.objects.get().synced_at)
        robin.append(mail.message("A"), folder="Work")
        robin.configure(due_at=timezone.now())
        assert wait_for(robin.subjects) == ["A"]
    assert proxy.count(b"LOGIN") == 2


def test_it_rests_while_it_is_throttled(robin, proxy, idles):
    proxy.provider = Refusing(rb"PEEK", THROTTLED)
    robin.append(mail.message("A"))
    with watched():
        wait_for(lambda: ImapAccount.objects.get().problem)
        proxy.provider = Provider()
        # Longer than the first pause after any other failure.
        time.sleep(1.5)
        assert proxy.count(b"LOGIN") == 1
        robin.configure(due_at=timezone.now())
        assert wait_for(robin.subjects) == ["A"]


def test_it_follows_accounts_being_switched_on_and_mended(robin, idles):
    robin.append(mail.message("A"))
    robin.configure(enabled=False, secrets=secrets.seal(password="wrong"))
    with watched():
        robin.configure(enabled=True)
        wait_for(lambda: ImapAccount.objects.get().problem)
        robin.configure(secrets=secrets.seal(password=PASSWORD), due_at=timezone.now())
        assert wait_for(robin.subjects) == ["A"]


def test_it_outlives_a_database_error(robin, idles, monkeypatch, caplog):
    def fail_once(*arguments):
        monkeypatch.setattr(importing, "ingest_many", ingest_many)
        raise OperationalError("a row with Private words")

    ingest_many = importing.ingest_many
    monkeypatch.setattr(importing, "ingest_many", fail_once)
    robin.append(mail.message("A"))
    with watched():
        assert wait_for(robin.subjects) == ["A"]
    assert "OperationalError" in caplog.text
    assert "Private" not in caplog.text


def test_the_command_stops_cleanly_on_sigterm(robin, idles):
    def end_it():
        wait_for(lambda: idles)
        os.kill(os.getpid(), signal.SIGTERM)

    robin.append(mail.message("A"))
    output, handler = StringIO(), signal.getsignal(signal.SIGTERM)
    threading.Thread(target=end_it).start()
    try:
        call_command("mail_sync", "--watch", stdout=output)
    finally:
        signal.signal(signal.SIGTERM, handler)
    assert "Stored 1," in output.getvalue()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("imap-")]
