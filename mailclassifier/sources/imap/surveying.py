"""Comparing a folder with what is known of it: what has gone, changed and arrived."""

from contextlib import suppress
from typing import NamedTuple

from django.db.models import Exists, OuterRef

from ...models import Label
from ...models.imap import ImapAccount, ImapCopy, ImapFolder
from . import listing
from .corrections import Corrections
from .errors import Declined
from .isolating import Isolator, summary
from .run import Run
from .server import Flags, Opened, Server, chunks


class Survey(NamedTuple):
    folder: ImapFolder
    opened: Opened
    new_uids: set[int]


def survey(run: Run, server: Server, folder: ImapFolder) -> Survey:
    """The rows are the only record of progress, so a sync that was cut short needs no repair."""
    opened = server.open(folder.name)
    if folder.numbering != run.numbering(opened):
        listing.forget_uids(folder, run.numbering(opened))
    if folder.first_new_uid is None:
        folder.first_new_uid = opened.next_uid
        folder.save(update_fields=["first_new_uid"])
    is_same = opened.modseq and (opened.modseq, opened.next_uid) == (folder.modseq, folder.next_uid)
    if is_same and not folder.refusals.filter(temporary=True).exists():
        return Survey(folder, opened, set())
    present, unlisted = server.contents()
    known = set(filter(None, folder.copies.values_list("uid", flat=True)))
    refused = set(folder.refusals.values_list("uid", flat=True))
    if unlisted:
        run.problem(f"The server counts {unlisted:,} more in {folder} than it lists.")
    else:
        for uids in chunks(known - present):
            folder.copies.filter(uid__in=uids).update(uid=None)
        for uids in chunks(refused - present):
            folder.refusals.filter(uid__in=uids).delete()
    isolator = Isolator(run, server)
    retagged = known & _maybe_retagged(run, server, folder, opened, present)
    for uids in chunks(retagged, server.most_uids):
        run.step()
        _read_marks(run, folder, isolator.flags(uids))
        if isolator.has_given_up:
            break
    if isolator.failed:
        run.problem(summary("read the flags of", folder, isolator.failed))
    if unlisted or isolator.failed:
        # So that the next sync does not take what was missed for unchanged.
        opened = opened._replace(modseq=None)
    return Survey(folder, opened, present - known - refused)


def forget_superseded(account: ImapAccount) -> None:
    """Drop the rows of copies that have gone while another copy carries on their history."""
    copies = ImapCopy.objects.filter(folder__account=account)
    others = copies.filter(
        mailbox=account.mailbox_id, fingerprint=OuterRef("fingerprint"), uid__isnull=False
    )
    copies.filter(Exists(others), uid=None).delete()


def _maybe_retagged(
    run: Run, server: Server, folder: ImapFolder, opened: Opened, present: set[int]
) -> set[int]:
    if opened.modseq:
        # A server that was restored from a backup counts from lower down.
        if folder.modseq and folder.modseq <= opened.modseq:
            with suppress(Declined):
                return present & server.changed_since(folder.modseq)
        return present
    # Every message's flags have to be read, which is worth it only if we write tags there.
    return set() if run.account.write_back == ImapAccount.WriteBack.OFF else present


def _read_marks(run: Run, folder: ImapFolder, flags: dict[int, Flags]) -> None:
    now = {uid: found.marks for uid, found in flags.items()}
    rows = folder.copies.filter(uid__in=now).values_list("uid", "marks")
    differing = [uid for uid, before in rows if set(before) != now[uid or 0]]
    if differing:
        corrections = Corrections(run)
        copies = list(folder.copies.filter(uid__in=differing))
        for copy in copies:
            corrections.observe(
                copy, now[copy.uid or 0], gives=Label.Source.IMAP, takes=list(copy.marks)
            )
        corrections.apply()
        ImapCopy.objects.bulk_update(copies, ["marks", "written", "overruled_at"])
