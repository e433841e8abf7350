"""The stack, the ways into it, and a ledger of what it has acknowledged."""

import itertools
import smtplib
from collections import Counter
from contextlib import suppress

import requests
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import InterfaceError, OperationalError, connection
from django.test import Client

from mailclassifier import api
from mailclassifier.models import Category, Email, Mailbox, Rule
from mailclassifier.models.imap import ImapAccount
from mailclassifier.services import tokens
from mailclassifier.sources.imap import secrets

from ...dovecot import PASSWORD
from ...servers import free_port, is_listening, wait_for
from ..processes import PATIENCE
from ..short_mail import OWN_CATEGORY, category_of, short_message

# Mail from files and IMAP goes to the first, and the rest to either.
MAILBOXES = ("archive", "desk")
RULED_SENDER = "ruled@short.example"


def ask(query):
    """The result of a query, once the database is up."""

    def attempt():
        try:
            return [query()]
        except (InterfaceError, OperationalError):
            if connection.vendor == "sqlite":
                raise
            connection.close()
            return None

    return wait_for(attempt, PATIENCE)[0]


class Scene:
    def __init__(self, site, redis, dovecot, proxy, postgres):
        self.site, self.redis, self.dovecot, self.postgres = site, redis, dovecot, postgres
        self.proxy = proxy
        self.syncs_blocked = self.syncs_silent = 0
        self.lmtp_port, self.files = free_port(), site.folder / "files"
        self.numbers = itertools.count()
        # The ledger. Messages are (mailbox, bytes), and labels are categories by email key.
        self.messages, self.labels = set(), {}
        self.offered = Counter()
        self.known = []  # (mailbox, email key, number) of the mail that may be labelled

    def set_up(self):
        call_command("migrate", verbosity=0)
        self.files.mkdir()
        Category.objects.create(slug=OWN_CATEGORY, name=OWN_CATEGORY)
        reader, browser = User.objects.create_user("robin"), Client()
        browser.force_login(reader)
        self.cookies = {"sessionid": browser.cookies["sessionid"].value}
        self.tokens = {slug: self._fill(slug, reader) for slug in MAILBOXES}
        self.rule = Rule.objects.create(
            kind="sender", value=RULED_SENDER, category=Category.objects.get(slug="travel")
        )
        self.account = self._account(self.dovecot.port)
        # Off, so that until the end only its provider's faults sync it.
        self.provided = self._account(self.proxy.port, enabled=False)
        self.site.serve()
        lmtp = self.site.start_command("mail_lmtp", "--port", str(self.lmtp_port))
        lmtp.wait_until(lambda: is_listening(self.lmtp_port))

    def _account(self, port, **fields):
        return ImapAccount.objects.create(
            mailbox=Mailbox.objects.get(slug=MAILBOXES[0]),
            host="127.0.0.1",
            port=port,
            security=ImapAccount.Security.NONE,
            username=self.dovecot.new_username(),
            secrets=secrets.seal(password=PASSWORD),
            poll_minutes=1_000,
            **fields,
        )

    def _fill(self, slug, reader):
        """A mailbox with a released model, and a token for it."""
        for number in itertools.islice(self.numbers, 60):
            raw = short_message(number, sender=RULED_SENDER if number % 2 else "")
            email = api.ingest(raw, slug)
            self.messages.add((slug, raw))
            if not number % 2:
                self.labels[email.pk] = api.label(email, category_of(number)).category.slug
                self.known.append((slug, email.pk, number))
        assert (run := api.train(slug)).status == "released", run.summary
        email.mailbox.members.add(reader)
        token = tokens.Token(name="Faults", mailbox=email.mailbox, can_ingest=True, can_label=True)
        return tokens.issue(token)

    def backlog(self, route, size):
        """New messages for files or IMAP, enough that `size` of them are waiting to be stored."""
        return self.offer(route, size - self.offered[route] + self.stored(route))

    def offer(self, route, count):
        raws = [short_message(next(self.numbers), route) for _ in range(count)]
        self.offered[route] += len(raws)
        self.messages.update((MAILBOXES[0], raw) for raw in raws)
        return raws

    def stored(self, route):
        return ask(Email.objects.filter(message_id__contains=f"{route}-").count)

    def deliver(self, slug, raw):
        """Over LMTP, trying again as a mail server does."""

        def attempt():
            with suppress(OSError), smtplib.LMTP("127.0.0.1", self.lmtp_port, "localhost") as lmtp:
                try:
                    lmtp.sendmail("sender@short.example", [f"{slug}@example.org"], raw)
                except smtplib.SMTPRecipientsRefused as refusal:
                    [(code, _)] = refusal.recipients.values()
                except smtplib.SMTPResponseException as refusal:
                    code = refusal.smtp_code
                else:
                    return True
                is_excused = self.postgres and code == 451
                assert is_excused, f"LMTP answered {code}"
            return False

        wait_for(attempt, PATIENCE)
        self.messages.add((slug, raw))

    def post(self, slug, raw):
        answer = self._request("POST", "/api/messages", self.tokens[slug], data=raw).json()
        self.messages.add((slug, raw))
        return answer

    def label(self, slug, key, category):
        label = {"category": category}
        self._request("PUT", f"/api/messages/{key}/label", self.tokens[slug], json=label)
        self.labels[key] = category

    def browse(self, path):
        self._request("GET", path, cookies=self.cookies)

    def _request(self, *arguments, **options):
        """Only PostgreSQL's restarts are a reason for an error."""

        def attempt():
            with suppress(requests.ConnectionError):
                response = self.site.request(*arguments, **options)
                if response.status_code in (200, 201):
                    return response
                is_excused = self.postgres and response.status_code >= 500
                assert is_excused, f"{arguments[:2]} answered {response.status_code}"
            return None

        return wait_for(attempt, PATIENCE)
