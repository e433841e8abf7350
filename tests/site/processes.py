"""The site's programs, as real processes."""

import json
import os
import re
import secrets
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import requests

from ..servers import ROOT, free_port, is_listening, program, wait_for

BIN = Path(sys.executable).parent
PATIENCE = 240
_SITE_VARIABLES = ("DJANGO_SETTINGS_MODULE", "DATABASE_URL", "REDIS_URL", "MAILCLASSIFIER")


class Process:
    """In a session of its own, which holds everything that it starts."""

    def __init__(self, command, environment, log):
        self.command, self.environment, self.log = command, environment, log
        self.ps = program("ps", "procps")
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self._printed_before = log.tell()
            self.popen = subprocess.Popen(
                self.command,
                cwd=ROOT,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def is_running(self):
        return self.popen.poll() is None

    @property
    def output(self):
        """Since it was last started."""
        return self.log.read_bytes()[self._printed_before :].decode(errors="replace")

    def wait_until(self, condition):
        wait_for(lambda: not self.is_running or condition(), PATIENCE)
        assert self.is_running, self.output

    def family(self):
        """The ids of its living processes, its own included."""
        table = subprocess.check_output([self.ps, "-A", "-o", "pid=,stat="], text=True)
        found = []
        for pid, state in map(str.split, table.splitlines()):
            with suppress(OSError):
                if not state.startswith("Z") and os.getsid(int(pid)) == self.popen.pid:
                    found.append(int(pid))
        return found

    def kill(self):
        """As a power cut would. Says whether it was still running."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        for pid in self.family():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return self.popen.wait() == -signal.SIGKILL


class Site:
    """An environment, and the processes that were started in it. Leaving kills them all."""

    def __init__(self, folder, **variables):
        inherited = {name: os.environ[name] for name in os.environ if name not in _SITE_VARIABLES}
        inherited["PATH"] = f"{BIN}{os.pathsep}{inherited['PATH']}"
        inherited["HF_HUB_OFFLINE"] = "1"  # So that `make run` fetches no encoder.
        self.folder = folder
        self.environment = inherited | variables | {"DATA_DIR": str(folder / "data")}
        self.environment["TMPDIR"] = str(folder)
        self.processes = {}

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.processes.values():
            process.kill()

    def start(self, name, *command):
        self.processes[name] = Process(command, self.environment, self.folder / f"{name}.log")
        return self.processes[name]

    def start_command(self, *arguments):
        return self.start(arguments[0], "python", "manage.py", *arguments)

    def manage(self, *arguments):
        process = self.start_command(*arguments)
        assert process.popen.wait() == 0, process.output
        return process.output

    def python(self, code):
        """Run code in a new process of the site, and give the JSON that it prints."""
        start = "import json; from mailclassifier import api; from mailclassifier.models import *"
        return json.loads(self.manage("shell", "--no-imports", "-c", f"{start}\n{code}"))

    def logs(self):
        return "".join(log.read_text(errors="replace") for log in self.folder.glob("*.log"))


class Production(Site):
    """What docs/deployment.md says to run, read from that page."""

    def __init__(self, folder, database_url, redis_url, **variables):
        page = (ROOT / "docs" / "deployment.md").read_text()
        pairs = re.findall(r"^([A-Z_]+)=(.+)$", page, re.MULTILINE)
        documented = {name: shlex.split(value)[0] for name, value in pairs}
        own = {"DATABASE_URL": database_url, "REDIS_URL": redis_url}
        super().__init__(folder, **documented | own | {"SECRET_KEY": secrets.token_hex(40)})
        self.environment |= variables
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        page = page.replace("127.0.0.1:8000", f"127.0.0.1:{self.port}")
        self.preparations = re.findall(r"^\$ python manage\.py (.+)$", page, re.MULTILINE)
        lines = re.findall(r"^(\w+): ((?:gunicorn|celery) .+)$", page, re.MULTILINE)
        self.commands = {name: shlex.split(command) for name, command in lines}

    def serve(self):
        for name, command in self.commands.items():
            self.start(name, *command)
        self.processes["web"].wait_until(lambda: is_listening(self.port))

    def request(self, method, path, token="", **options):
        """As the proxy would pass it on."""
        headers = {"Host": self.environment["ALLOWED_HOSTS"], "X-Forwarded-Proto": "https"}
        return request(
            method, self.url + path, token, headers | options.pop("headers", {}), **options
        )


def request(method, url, token="", headers=(), **options):
    with requests.Session() as session:
        session.trust_env = False
        session.headers.update(headers)
        if token:
            session.headers["Authorization"] = f"Bearer {token}"
        if isinstance(options.get("data"), bytes):
            session.headers["Content-Type"] = "message/rfc822"
        return session.request(method, url, timeout=PATIENCE, allow_redirects=False, **options)


def new_token(site, slug):
    return site.python(
        "from mailclassifier.services.tokens import Token, issue\n"
        "rights = dict.fromkeys(['can_classify', 'can_ingest', 'can_read', 'can_label'], True)\n"
        f"mailbox = Mailbox.objects.get_or_create(slug={slug!r})[0]\n"
        "print(json.dumps(issue(Token(name='Tests', mailbox=mailbox, **rights))))"
    )
