"""Downloading new messages in batches, storing them, and noting where each one is."""

from collections import defaultdict

from django.db import transaction
from django.db.models import Q

from ...engine.limits import MessageRefused, check_size
from ...models import Email, Label
from ...models.imap import INBOX, ImapCopy, ImapFolder
from ...services.ingest import DeletedBefore, Incoming
from ...services.reading import batches
from ..importing import ReadingFailed, ingest_each
from .corrections import Corrections
from .marks import folder_mark, folder_of
from .run import Run
from .server import Server, chunks
from .surveying import Survey


def fetch(run: Run, server: Server, survey: Survey) -> None:
    folder, opened, new_uids = survey
    if new_uids:
        run.check_numbering(folder, server.open(folder.name))
        old = {uid for uid in new_uids if not _is_new(folder, uid)}
        # New mail goes first, so that it does not wait behind a long first sync.
        missed = _fetch(run, server, folder, new_uids - old, "received")
        missed |= _fetch(run, server, folder, old, "imported")
        if missed and (withheld := missed & server.uids()):
            run.report.problems.append(
                f"Could not fetch or read {len(withheld):,} of the messages in {folder}, from"
                f" UID {min(withheld)}. They are asked for again at each sync."
            )
            return
    if (folder.next_uid, folder.modseq) != (opened.next_uid, opened.modseq):
        folder.next_uid, folder.modseq = opened.next_uid, opened.modseq
        folder.save(update_fields=["next_uid", "modseq"])


def _is_new(folder: ImapFolder, uid: int) -> bool:
    return uid >= (folder.first_new_uid or 0)


def _fetch(run: Run, server: Server, folder: ImapFolder, uids: set[int], cause: str) -> set[int]:
    """Returns the UIDs that were neither stored nor refused."""
    missed = set(uids)
    for chunk in chunks(uids):
        sizes, marks, seen = server.sizes(chunk), server.marks(chunk), server.seen(chunk)
        wanted = []
        for uid in sorted(sizes.keys() & marks.keys()):
            try:
                check_size(sizes[uid])
                wanted.append(uid)
            except MessageRefused as refusal:
                _refuse(run, folder, uid, sizes[uid], refusal)
                missed.remove(uid)
        for batch in batches(wanted, sizes.__getitem__):
            run.step()
            raws = server.bodies(batch)
            copies, failed = _store(run, folder, raws, cause, seen)
            _place(run, folder, copies, marks)
            missed -= raws.keys() - failed
    return missed


def _refuse(run: Run, folder: ImapFolder, uid: int, size: int, refusal: MessageRefused) -> None:
    folder.refusals.create(uid=uid, size=size, reason=str(refusal))
    run.report.refused += 1


def _store(
    run: Run, folder: ImapFolder, raws: dict[int, bytes], cause: str, seen: set[int]
) -> tuple[list[ImapCopy], set[int]]:
    """Commit the mail. Returns an unsaved row for each message, and the UIDs to try again."""
    account = run.account
    found: dict[int, tuple[str, int | None]] = {}
    uids = list(raws)
    trusted = account.authserv_ids.replace(",", " ").split() or None
    messages = [Incoming(raws[uid], unless_deleted=True) for uid in uids]
    results = ingest_each(messages, account.mailbox, cause, trusted)
    already_read, failed = [], set()
    for uid, result in zip(uids, results, strict=True):
        if isinstance(result, ReadingFailed):
            failed.add(uid)
        elif isinstance(result, DeletedBefore):
            found[uid] = result.fingerprint, None
        elif isinstance(result, MessageRefused):
            _refuse(run, folder, uid, len(raws[uid]), result)
        else:
            found[uid] = result.email.fingerprint, result.email.pk
            run.report.stored += result.is_new
            run.report.duplicates += not result.is_new
            if result.is_new and uid in seen:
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


def _place(
    run: Run, folder: ImapFolder, copies: list[ImapCopy], marks: dict[int, set[str]]
) -> None:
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
        corrections.observe(copy, marks[uid], gives=gives, takes=takes)
    corrections.apply()
    with transaction.atomic():
        ImapCopy.objects.bulk_create(copies)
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
