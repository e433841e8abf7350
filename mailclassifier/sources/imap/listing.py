"""Keeping an account's list of folders as the server has it."""

from django.db.models import Q

from ...models.imap import INBOX, ImapAccount, ImapFolder
from ...services import categories
from ..folders import Role, meaning_of
from .errors import Declined
from .server import Server

# RFC 6154 and RFC 8457.
_BY_ATTRIBUTE = {
    "\\sent": ImapFolder.Role.SENT,
    "\\drafts": ImapFolder.Role.DRAFTS,
    "\\trash": ImapFolder.Role.TRASH,
    "\\junk": ImapFolder.Role.JUNK,
    "\\all": ImapFolder.Role.VIEW,
    "\\flagged": ImapFolder.Role.VIEW,
    "\\important": ImapFolder.Role.VIEW,
}
_BY_NAME: dict[Role | str, str] = {
    Role.SENT: ImapFolder.Role.SENT,
    Role.DRAFTS: ImapFolder.Role.DRAFTS,
    Role.TRASH: ImapFolder.Role.TRASH,
    "Spam": ImapFolder.Role.JUNK,
}
_LONGEST_NAME = 500


def refresh(account: ImapAccount, server: Server) -> list[str]:
    """Add new folders, of which only the inbox is fetched unasked, and note those that went.

    Returns the problems.
    """
    # Every account has an inbox, listed or not.
    listed, problems = {INBOX: ImapFolder(account=account, name=INBOX, fetched=True)}, []
    try:
        found = server.folders()
    except Declined as error:
        ImapFolder.objects.bulk_create(listed.values(), ignore_conflicts=True)
        return [str(error)]
    for name, separator, attributes in found:
        if not name:
            problems.append("A folder is left out, as its name cannot be read.")
        elif len(name) > _LONGEST_NAME:
            problems.append(f"{name[:50]}… is left out: its name is over {_LONGEST_NAME} letters.")
        else:
            folder = ImapFolder(account=account, name=name, separator=separator)
            folder.role, folder.fetched = _role(folder, attributes), name == INBOX
            listed[name] = folder
    for folder in account.folders.all():
        now = listed.pop(folder.name, None)
        state = (True, now.role, now.separator) if now else (False, folder.role, folder.separator)
        if state != (folder.on_server, folder.role, folder.separator):
            folder.on_server, folder.role, folder.separator = state
            folder.save(update_fields=["on_server", "role", "separator"])
            if not folder.on_server:
                forget_uids(folder)
    ImapFolder.objects.bulk_create(listed.values(), ignore_conflicts=True)
    return problems


def learn_by_name(folder: ImapFolder) -> bool:
    """Give a folder the category of its name, which is created if it is missing."""
    meaning = meaning_of(folder.path)
    name = "Spam" if folder.role == ImapFolder.Role.JUNK else "" if folder.role else meaning
    if not name or isinstance(name, Role):
        return False
    folder.category = categories.named(folder.account.mailbox, name)
    folder.save(update_fields=["category"])
    return True


def in_use(account: ImapAccount) -> list[ImapFolder]:
    """The folders whose mail is fetched, the inbox first."""
    wanted = account.folders.filter(Q(fetched=True) | Q(category__isnull=False), on_server=True)
    return sorted(wanted, key=lambda folder: folder.name != INBOX)


def forget_uids(folder: ImapFolder, numbering: str = "") -> None:
    """Have the folder read again from its start. Its mail is then matched by content."""
    folder.copies.update(uid=None)
    folder.refusals.all().delete()
    if folder.first_new_uid is not None:
        # Once a folder has been read to its end, whatever is not stored yet is new.
        folder.first_new_uid = None if folder.next_uid is None and folder.first_new_uid else 0
    folder.numbering, folder.next_uid, folder.modseq = numbering, None, None
    folder.save(update_fields=["numbering", "first_new_uid", "next_uid", "modseq"])


def _role(folder: ImapFolder, attributes: set[str]) -> str:
    for attribute, role in _BY_ATTRIBUTE.items():
        if attribute in attributes:
            return role
    # Names are a last resort, as each language has its own. Our folder for Spam is not Junk.
    is_ours = folder.account.prefix in folder.path[:-1]
    return "" if is_ours else _BY_NAME.get(meaning_of(folder.path), "")
