"""Telling a message in a file from a note that only starts like one, as with "Date: 3 March".

Mail from a server is never put to this test: however few headers it has, it was sent.
"""

import re

_LONGEST_HEAD = 1 << 16
_BLANK_LINE = re.compile(rb"\n\r?\n|\r\r")
_VALUE = rb"(?:[^\r\n]|\r?\n[ \t]){0,2000}?"
_LINE = rb"(?i)(?<![^\r\n\xbf])"
_WRITTEN_BY_A_PROGRAM = re.compile(
    _LINE + rb"(?:(?:from|to|cc|sender|reply-to|delivered-to|message-id) *:%b\S@\S"
    rb"|received:%b;|(?:return-path|message-id): *<|mime-version:"
    rb"|content-type: *\w+/|x-[\w-]{1,80}:)" % (_VALUE, _VALUE)
)
_ALSO_IN_NOTES = re.compile(_LINE + rb"(from|to|cc|subject|date|received) *:")
_FULL_DATE = re.compile(_LINE + rb"date: *(?:\w{3}, *)?\d\d? \w{3} \d{2,4} \d\d?:\d\d")
# As in "From: root (Cron Daemon)".
_FROM_A_LOGIN = re.compile(
    _LINE + rb"from: *(?-i:[a-z][\w.-]*|MAILER-DAEMON)(?: \(.*\))?(?![^\r\n])"
)

CAUSE = (
    "not mail: it starts like a message, but has no address, Message-ID or other header that a"
    " mail program writes"
)


def is_note(raw: bytes, is_named_as_mail: bool) -> bool:
    # The first line settles it for most mail.
    if _WRITTEN_BY_A_PROGRAM.match(raw):
        return False
    head = _BLANK_LINE.split(raw[:_LONGEST_HEAD].lstrip(), 1)[0]
    if _WRITTEN_BY_A_PROGRAM.search(head):
        return False
    names = {name.lower() for name in _ALSO_IN_NOTES.findall(head)}
    if is_named_as_mail:
        return names == {b"date"} and not _FULL_DATE.search(head)
    is_local_mail = b"subject" in names and (_FULL_DATE.search(head) or _FROM_A_LOGIN.search(head))
    return bool(names) and not is_local_mail
