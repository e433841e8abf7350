"""Downloading new messages in batches, storing them, and noting where each one is."""

from collections import defaultdict
from contextlib import suppress

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from ...engine.parsing.limits import MessageRefused, check_size
from ...models import Email, Label
from ...models.imap import INBOX, ImapCopy, ImapFolder, ImapRefusal
from ...services.mail.ingest import DeletedBefore, Incoming
from ...services.mail.reading import batches
from ..importing import ReadingFailed, ingest_each
from . import notices
from .corrections import Corrections
from .errors import Declined
from .isolating import Isolator, summary
from .marks import folder_mark, folder_of
from .run import Run
from .server import Flags, Server
from .surveying import Survey

# What a message counts as, in a batch, if the server will not give its size.
_UNKNOWN_SIZE = 1 << 20


def fetch(run: Run, server: Server, survey: Survey) -> None:
    folder, opened, new_uids = survey
    waiting = folder.refusals.filter(temporary=True)
    again = list(waiting.order_by("refused_at", "uid").values_list("uid", flat=True))
    left = 0
    if new_uids or again:
        run.check_numbering(folder, server.open(folder.name))
        old = {uid for uid in new_uids if not _is_new(folder, uid)}
        # New mail waits neither behind a long first sync nor behind what has failed before.
        left = _fetch(run, server, folder, sorted(new_uids - old))
        left += _fetch(run, server, folder, sorted(old))
        _fetch(run, server, folder, again)
        if failed := dict(waiting.values_list("uid", "reason")):
            run.problem(summary("fetch or read", folder, failed))
    if left:
        run.problem(f"After many failures, {left:,} more in {folder} were left for the next sync.")
    elif (folder.next_uid, folder.modseq) != (opened.next_uid, opened.modseq):
        folder.next_uid, folder.modseq = opened.next_uid, opened.modseq
        folder.save(update_fields=["next_uid", "modseq"])


def _is_new(folder: ImapFolder, uid: int) -> bool:
    return uid >= (folder.first_new_uid or 0)


def _fetch(run: Run, server: Server, folder: ImapFolder, uids: list[int]) -> int:
    """Returns how many were not asked for, as the server seemed to fail on everything."""
    describing, downloading = Isolator(run, server), Isolator(run, server)
    unasked = set(uids)
    for chunk in batches(uids, lambda uid: 0, server.most_uids):
        flags, sizes = describing.flags(chunk), {}
        with suppress(Declined):
            for uid, size in server.sizes(chunk):
                sizes[uid] = size
        unasked -= set(chunk) - flags.keys()
        _put_off(folder, describing.failed, sizes)
        wanted = []
        for uid in sorted(flags):
            try:
                check_size(sizes.get(uid, 0))
                wanted.append(uid)
            except MessageRefused as refusal:
                _refuse(run, folder, uid, sizes[uid], refusal)
                unasked.remove(uid)
        weights = dict.fromkeys(wanted, _UNKNOWN_SIZE) | sizes
        for batch in batches(wanted, weights.__getitem__):
            run.step()
            unasked.difference_update(batch)
            try:
                for raws in downloading.attempt(server.bodies, batch):
                    _put_off(folder, _keep(run, folder, raws, flags, sizes), sizes)
            finally:
                _put_off(folder, downloading.failed, sizes)
            if downloading.has_given_up:
                return len(unasked)
        if describing.has_given_up:
            break
    return len(unasked)


def _keep(
    run: Run,
    folder: ImapFolder,
    raws: dict[int, bytes],
    flags: dict[int, Flags],
    sizes: dict[int, int],
) -> dict[int, str]:
    """Store and place the mail. Returns the reason for each UID that is to be tried again."""
    failed = {}
    by_cause: dict[str, dict[int, bytes]] = defaultdict(dict)
    for uid, raw in raws.items():
        if not raw and sizes.get(uid) != 0:
            failed[uid] = "The server sent nothing in place of the message."
        elif notices.is_notice(raw):
            failed[uid] = notices.REASON
        else:
            by_cause["received" if _is_new(folder, uid) else "imported"][uid] = raw
    for cause, some in by_cause.items():
        copies, unread = _store(run, folder, some, cause, flags)
        _place(run, folder, copies, flags)
        failed |= unread
    return failed


def _refuse(run: Run, folder: ImapFolder, uid: int, size: int, refusal: MessageRefused) -> None:
    state = {"size": size, "reason": str(refusal), "temporary": False}
    folder.refusals.update_or_create(uid=uid, defaults=state)
    run.report.refused += 1


def _put_off(folder: ImapFolder, failed: dict[int, str], sizes: dict[int, int]) -> None:
    """Move the failures to the database, at the back of the queue to be asked for again."""
    state = {"folder": folder, "temporary": True, "refused_at": timezone.now()}
    ImapRefusal.objects.bulk_create(
        [
            ImapRefusal(uid=uid, size=sizes.get(uid, 0), reason=reason, **state)
            for uid, reason in failed.items()
        ],
        update_conflicts=True,
        unique_fields=["folder", "uid"],
        update_fields=["reason", "refused_at"],
    )
    failed.clear()


def _store(
    run: Run, folder: ImapFolder, raws: dict[int, bytes], cause: str, flags: dict[int, Flags]
) -> tuple[list[ImapCopy], dict[int, str]]:
    """Commit the mail. Returns an unsaved row for each message, and those to try again."""
    account = run.account
    found: dict[int, tuple[str, int | None]] = {}
    uids = list(raws)
    trusted = account.authserv_ids.replace(",", " ").split() or None
    messages = [Incoming(raws[uid], unless_deleted=True) for uid in uids]
    results = ingest_each(messages, account.mailbox, cause, trusted)
    already_read, failed = [], {}
    for uid, result in zip(uids, results, strict=True):
        if isinstance(result, ReadingFailed):
            failed[uid] = f"The fault is this app's: {result}."
        elif isinstance(result, DeletedBefore):
            found[uid] = result.fingerprint, None
        elif isinstance(result, MessageRefused):
            _refuse(run, folder, uid, len(raws[uid]), result)
        else:
            found[uid] = result.email.fingerprint, result.email.pk
            run.report.stored += result.is_new
            run.report.duplicates += not result.is_new
            if result.is_new and flags[uid].is_read:
                already_read.append(result.email.pk)
    Email.objects.filter(pk__in=already_read).update(is_read=True)
    copies = [
        ImapCopy(
            mailbox_id=account.mailbox_id,
            fingerprint=fingerprint,
            email_id=email_id,
            folder_id=folder.pk,
            uid=uid,
        )
        for uid, (fingerprint, email_id) in found.items()
    ]
    return copies, failed


def _place(run: Run, folder: ImapFolder, copies: list[ImapCopy], flags: dict[int, Flags]) -> None:
    """Give each new copy the history of its message, judge the difference, and save it."""
    earlier = defaultdict(list)
    rows = ImapCopy.objects.filter(
        Q(folder__account=run.account) | Q(folder=None),
        mailbox=run.account.mailbox_id,
        fingerprint__in=[copy.fingerprint for copy in copies],
    )
    for row in rows.select_related("folder").order_by("-pk"):
        earlier[row.fingerprint].append(row)
    corrections, replaced = Corrections(run), []
    for copy in copies:
        uid, others = copy.uid or 0, earlier[copy.fingerprint]
        gone = [row for row in others if row.uid is None or row.folder_id is None]
        gone.sort(key=lambda row: row.folder_id != folder.pk)
        gives = Label.Source.IMAP if _is_new(folder, uid) else None
        takes: list[str] = []
        if gone:
            previous = gone[0]
            others.remove(previous)
            replaced.append(previous.pk)
            _inherit(copy, [previous])
            if not gives and previous.folder and _stands_in_for(folder, previous.folder):
                _follow_rename(copy, previous.folder, folder)
            elif previous.folder_id not in (None, folder.pk):
                gives = Label.Source.IMAP
                # Archiving says nothing of a category. Putting it back in the inbox does.
                takes = list(filter(folder_of, copy.marks)) if folder.name == INBOX else []
        elif others:
            _inherit(copy, others)
        elif gives and folder.category_id:
            gives = Label.Source.FOLDER
        corrections.observe(copy, flags[uid].marks, gives=gives, takes=takes)
    corrections.apply()
    with transaction.atomic():
        ImapCopy.objects.bulk_create(copies)
        folder.refusals.filter(uid__in=[copy.uid or 0 for copy in copies]).delete()
        if replaced:
            ImapCopy.objects.filter(pk__in=replaced).delete()


def _stands_in_for(new: ImapFolder, old: ImapFolder) -> bool:
    """Whether a folder that is being read for the first time may be the old one, renamed."""
    return not old.on_server or (new.category_id is not None and new.category_id == old.category_id)


def _follow_rename(copy: ImapCopy, old: ImapFolder, new: ImapFolder) -> None:
    """Renaming a folder is no decision about its mail: what we put there is still our doing."""
    renamed = {folder_mark(old.name): folder_mark(new.name)}
    copy.marks = [renamed.get(mark, mark) for mark in copy.marks]
    copy.written = [renamed.get(mark, mark) for mark in copy.written]


def _inherit(copy: ImapCopy, rows: list[ImapCopy]) -> None:
    copy.marks = sorted({mark for row in rows for mark in row.marks})
    copy.written = sorted({mark for row in rows for mark in row.written})
    copy.handled = next((row.handled for row in rows if row.handled), "")
    copy.overruled_at = max((row.overruled_at for row in rows if row.overruled_at), default=None)
