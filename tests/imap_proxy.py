"""A proxy on loopback before Dovecot, which changes what is said as a `Provider` tells it to."""

import re
import socket
import socketserver
import threading
from contextlib import suppress
from typing import NamedTuple

_LITERAL = re.compile(rb"\{(\d+)\}\r\n\Z")


class HangUp(Exception):
    """Raised by a provider, with its last words."""


class Command(NamedTuple):
    tag: bytes
    text: bytes

    @property
    def uids(self):
        """Those that it lists one by one."""
        listed = re.match(rb"UID (?:FETCH|STORE|COPY|MOVE) ([\d,]+) ", self.text)
        return [int(uid) for uid in listed[1].split(b",")] if listed else []

    def answer(self, text):
        return [b"%b %b\r\n" % (self.tag, text)]


class Provider:
    """Dovecot as it is. Subclasses depart from it."""

    adds, lacks = (), ()

    def respond(self, command, ask):
        """The responses, the tagged one last. `ask(text)` gets Dovecot's for any command."""
        return ask(command.text)

    def connected(self):
        pass

    def advertise(self, response):
        if listed := re.match(rb"(\* |\S+ OK \[)CAPABILITY ([^\]\r]*)", response):
            names = [name for name in listed[2].split() if name not in self.lacks]
            rest = response[listed.end() :]
            return b"%bCAPABILITY %b%b" % (listed[1], b" ".join([*names, *self.adds]), rest)
        return response


class Proxy(socketserver.ThreadingTCPServer):
    """Set `provider` at any time. `commands` has all that clients have sent, without tags."""

    daemon_threads = True

    def __init__(self, dovecot):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.dovecot, self.port = dovecot, self.server_address[1]
        self.provider, self.commands = Provider(), []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def count(self, words):
        return sum(words in command for command in self.commands)


class _Relay(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with (
            suppress(OSError),
            socket.create_connection(("127.0.0.1", self.server.dovecot.port)) as self.dovecot,
            self.dovecot.makefile("rb") as self.answers,
        ):
            self.server.provider.connected()
            try:
                self.send([self.read()])
                for line in self.rfile:
                    command = Command(*line.rstrip(b"\r\n").split(b" ", 1))
                    self.tag = command.tag
                    self.server.commands.append(command.text)
                    self.send(self.server.provider.respond(command, self.ask))
            except HangUp as last_words:
                self.wfile.write(b"".join(last_words.args))

    def send(self, responses):
        self.wfile.write(b"".join(map(self.server.provider.advertise, responses)))

    def read(self):
        whole = line = self.answers.readline()
        while literal := _LITERAL.search(line):
            whole += self.answers.read(int(literal[1]))
            whole += (line := self.answers.readline())
        return whole

    def ask(self, text):
        self.dovecot.sendall(b"%b %b\r\n" % (self.tag, text))
        responses = []
        while response := self.read():
            if response.startswith(b"+"):
                self.wfile.write(response)
                self.dovecot.sendall(self.rfile.readline())
                continue
            responses.append(response)
            if response.startswith(self.tag + b" "):
                return responses
        raise HangUp(*responses)
