"""Telling a message's own words from those that it quotes or forwards."""

import re

from .limits import MessageRefused
from .message import ParsedEmail, from_text, parse

_FORWARD_PREFIX = re.compile(r"(?i)(?:(?:fwd?|wg|tr|rv|enc|i|pd|doorst|转发|転送|전달) ?: *)+")
_FROM = "From|Von|De|Da|Van|Od|От|Kimden|发件人|差出人|보낸 ?사람"
_SUBJECT = (
    "Subject|Betreff|Objet|Asunto|Oggetto|Assunto|Onderwerp|Temat|Předmět|Тема|Konu|主题|件名|제목"
)
_WROTE = "wrote|schrieb[^\n:]{0,90}|a écrit|escribió|ha scritto|escreveu|schreef[^\n:]{0,90}"
_FORWARDED_SENDER = re.compile(rf"(?m)^[> *]*(?:{_FROM})\s?[:：][*\s]*(.+)")
_FORWARDED_SUBJECT = re.compile(rf"(?m)^[> *]*(?:{_SUBJECT})\s?[:：].*")
_EARLIER_MESSAGE = re.compile(
    rf"\n(?: ?-----\s?\w|(?:{_FROM})\s?: |[^\n]{{0,160}}(?:{_WROTE})\s?:)"
)
_QUOTED_LINES = re.compile(r"\n(>.*(?:\n>.*)*)")
_MESSAGE_TYPES = ("message/rfc822", "message/global")
# "---------- Forwarded message ---------" and "Sent from my phone" fit; a real note does not.
_MAX_NOTE_WORDS = 8
_HEADER_BLOCK_CHARS = 800


def split_quotes(text: str) -> tuple[str, str]:
    """A reply's own text, and the text that it quotes."""
    text = "\n" + text
    if "\n>" in text:
        pieces = _QUOTED_LINES.split(text)
        return "".join(pieces[::2]), " ".join(pieces[1::2])
    if earlier := _EARLIER_MESSAGE.search(text):
        return text[: earlier.start()], text[earlier.end() :]
    return text, ""


def unwrap_forward(email: ParsedEmail) -> ParsedEmail:
    """What the message forwards, if it has no real note of its own; otherwise the message."""
    prefix = _FORWARD_PREFIX.match(email.subject)
    if not prefix:
        return email
    text = email.text
    sender = _FORWARDED_SENDER.search(text, 0, _HEADER_BLOCK_CHARS)
    note = text[: sender.start() if sender else _HEADER_BLOCK_CHARS]
    if len(re.findall(r"\w+", note)) > _MAX_NOTE_WORDS or "?" in note:
        return email
    if sender:
        subject = _FORWARDED_SUBJECT.search(text, sender.end(), sender.end() + _HEADER_BLOCK_CHARS)
        start = (subject or sender).end()
        return from_text(email.subject[prefix.end() :], text[start:], sender[1])
    for file in email.attachments:
        if file.content_type in _MESSAGE_TYPES or file.filename.lower().endswith(".eml"):
            try:
                return parse(file.content)
            except MessageRefused:
                break
    return email
