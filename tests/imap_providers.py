"""What providers are documented or reported to do, acted out by the proxy."""

import re

from .imap_proxy import HangUp, Provider

NOTICE = (
    b"MIME-Version: 1.0\r\nFrom: Microsoft Exchange Server\r\nTo: Robin\r\n"
    b"Subject: Retrieval using the IMAP4 protocol failed for the following message: 2\r\n\r\n"
    b"The server couldn't retrieve the following message.\r\n"
)
THROTTLED = b"BAD Request is throttled. Suggested Backoff Time: 1200000 milliseconds"


def uid_of(response):
    found = re.match(rb"\* \d+ FETCH \([^{]*?\bUID (\d+)", response)
    return found and int(found[1])


class Refusing(Provider):
    """Gives one answer to every command that matches, and does not carry it out."""

    def __init__(self, pattern, answer=b"NO Not now."):
        self.pattern, self.answer = pattern, answer

    def respond(self, command, ask):
        if not re.search(self.pattern, command.text):
            return ask(command.text)
        if self.answer.startswith(b"* BYE"):
            raise HangUp(self.answer + b"\r\n")
        return command.answer(self.answer)


class Yahoo(Provider):
    """A HIGHESTMODSEQ, which here never changes, without CONDSTORE."""

    adds, lacks = (b"XYMHIGHESTMODSEQ",), (b"CONDSTORE", b"QRESYNC")

    def respond(self, command, ask):
        if b"MODSEQ" in command.text:
            return command.answer(b"BAD [CLIENTBUG] UID SEARCH Command arguments invalid")
        responses = [line for line in ask(command.text) if b"[HIGHESTMODSEQ" not in line[:20]]
        if command.text.startswith((b"SELECT", b"EXAMINE")):
            responses.insert(0, b"* OK [HIGHESTMODSEQ 7]\r\n")
        return responses


class Limited(Provider):
    """RFC 9738: a command covers only so many messages, those with the highest UIDs."""

    def __init__(self, limit, announced=True):
        self.limit, self.announced = limit, announced
        self.adds = (b"MESSAGELIMIT=%d" % limit,) if announced else ()

    def respond(self, command, ask):
        text, lowest = command.text, 0
        if search := re.match(rb"UID SEARCH (UID \S+)", text):
            covered = ask(b"UID SEARCH " + search[1])[0].split()[2:]
            if len(covered) > self.limit:
                lowest = int(covered[-self.limit])
                text += b" UID %d:*" % lowest
        elif self.announced and len(uids := command.uids) > self.limit:
            lowest, words = uids[-self.limit], text.split(b" ")
            words[2] = b",".join(b"%d" % uid for uid in uids[-self.limit :])
            text = b" ".join(words)
        responses = ask(text)
        if lowest and self.announced:
            responses[-1:] = command.answer(b"OK [MESSAGELIMIT %d %d] Done" % (self.limit, lowest))
        return responses


class NetEase(Provider):
    """163.com opens no folder until the client has said what it is."""

    is_named = False

    def connected(self):
        self.is_named = False

    def respond(self, command, ask):
        self.is_named |= command.text.startswith(b'ID ("name" ')
        if command.text.startswith((b"SELECT", b"EXAMINE")) and not self.is_named:
            return command.answer(b"NO SELECT Unsafe Login. Please contact the help desk")
        return ask(command.text)


def icloud():
    return Refusing(rb"^AUTHENTICATE PLAIN", b"NO [AUTHENTICATIONFAILED] Authentication Failed")


class Damaged(Provider):
    """Fails on some messages, in one of `WAYS`, when a FETCH asks for `item`."""

    WAYS = ("no", "all or nothing", "silence", "nil", "empty", "notice", "garble", "bye", "cut")

    def __init__(self, uids, way, item=b"BODY", notice=NOTICE):
        self.uids, self.way, self.item, self.notice = set(uids), way, item, notice
        self.has_struck = False

    def respond(self, command, ask):
        responses = ask(command.text)
        asks = command.text.startswith(b"UID FETCH") and self.item in command.text
        if not (asks and self.uids.intersection(command.uids)):
            return responses
        self.has_struck = True
        kept = []
        for response in responses[:-1]:
            if (uid := uid_of(response)) not in self.uids:
                kept.append(response)
            elif self.way == "bye":
                raise HangUp(*kept, b"* BYE FETCH failed: Internal error occurred.\r\n")
            elif self.way == "cut":
                raise HangUp(*kept, response[:-10])
            elif body := self._in_its_place():
                kept.append(b"* 1 FETCH (UID %d BODY[] %b)\r\n" % (uid, body))
        if self.way == "all or nothing":
            return command.answer(b"NO [UNAVAILABLE] Server error while fetching messages")
        if self.way == "no":
            return kept + command.answer(b"NO Some of the requested messages no longer exist.")
        return kept + responses[-1:]

    def _in_its_place(self):
        notice = b"{%d}\r\n%b" % (len(self.notice), self.notice)
        return {"nil": b"NIL", "empty": b'""', "garble": b'"', "notice": notice}.get(self.way)


class Tiring(Provider):
    """Gives so many whole messages, and then throttles in the middle of an answer."""

    def __init__(self, messages):
        self.left = messages

    def respond(self, command, ask):
        responses = ask(command.text)
        if b"BODY.PEEK" in command.text:
            given = responses[:-1][: self.left]
            self.left -= len(given)
            if len(given) < len(command.uids):
                return given + command.answer(THROTTLED)
        return responses


class Adding(Provider):
    """Puts more untagged responses before the end of its answer to a command."""

    def __init__(self, start, *responses):
        self.start, self.more = start, [response + b"\r\n" for response in responses]

    def respond(self, command, ask):
        responses = ask(command.text)
        if command.text.startswith(self.start):
            responses[-1:-1] = self.more
        return responses
