"""Faults of an IMAP provider. Each is one sync of new mail, through the proxy, in this process."""

from contextlib import suppress

from mailclassifier.models.imap import ImapAccount
from mailclassifier.sources.imap import syncing
from mailclassifier.sources.imap.errors import ImapError

from ... import imap_providers as providers
from .scene import ask

_NEW = 12


def _sync(scene, provider, may_withhold=0):
    """Counts a sync that leaves out more than the provider withheld, or does not say so."""
    with scene.dovecot.client(scene.provided.username) as client:
        client.multiappend("INBOX", scene.offer("provider", _NEW))
    scene.proxy.provider = provider
    scene.proxy.commands.clear()

    def attempt():
        # As if the lease of a sync that lost the database had run out.
        ImapAccount.objects.filter(pk=scene.provided.pk).update(leased_until=None)
        with suppress(ImapError):
            syncing.sync(scene.provided)

    ask(attempt)
    missing = scene.offered["provider"] - scene.stored("provider")
    scene.syncs_blocked += missing > may_withhold
    scene.syncs_silent += missing > 0 and not scene.provided.problem
    return missing


def _new_uids(scene):
    return range(scene.offered["provider"] + 1, scene.offered["provider"] + _NEW + 1)


def imap_modseq_without_condstore(scene, random):
    _sync(scene, providers.Yahoo())
    return True


def imap_message_limit(scene, random):
    """Less than the inbox holds."""
    count = scene.offered["provider"] + _NEW
    _sync(scene, providers.Limited(random.randrange(count // 4, count)))
    return True


def imap_sign_in_demands(scene, random):
    _sync(scene, random.choice([providers.NetEase, providers.icloud])())
    return True


def imap_odd_folder_name(scene, random):
    name = random.choice([b"Bills[old", b'"R&D"', "Työ".encode(), b'"Open'])
    _sync(scene, providers.Adding(b"LIST", b'* LIST () "/" ' + name))
    return True


def imap_sizes_refused(scene, random):
    way = random.choice(["no", "all or nothing", "bye"])
    provider = providers.Damaged(random.sample(_new_uids(scene), 2), way, b"RFC822.SIZE")
    _sync(scene, provider)
    return provider.has_struck


def imap_damaged_messages(scene, random):
    """Refused, left out, garbled, cut off or replaced by Exchange's notice."""
    uids = random.sample(_new_uids(scene), random.randint(1, 3))
    provider = providers.Damaged(uids, random.choice(providers.Damaged.WAYS))
    _sync(scene, provider, may_withhold=len(uids))
    return provider.has_struck


def imap_throttling(scene, random):
    given = random.randrange(_NEW)
    waiting = scene.offered["provider"] + _NEW - scene.stored("provider")
    return _sync(scene, providers.Tiring(given), may_withhold=waiting - given) > 0


WEIGHTS = {
    imap_modseq_without_condstore: 1,
    imap_message_limit: 2,
    imap_sign_in_demands: 1,
    imap_odd_folder_name: 1,
    imap_sizes_refused: 1,
    imap_damaged_messages: 6,
    imap_throttling: 2,
}
