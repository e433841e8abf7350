"""Real servers on loopback, started and stopped by the tests."""

import glob
import itertools
import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def program(name, package):
    """The path of a program. Without it the test is skipped, saying what to install."""
    folders = [os.environ["PATH"], "/usr/sbin"]
    folders[:0] = sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True)
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(
        f"{name} is not installed: apt-get install {package}"
    )


def _own_ports():
    """No other worker has these, and they lie below those that the system gives to connections."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    ports = range(20_000 + worker, 32_000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)))
    return random.SystemRandom().sample(ports, len(ports))


_ports = itertools.cycle(_own_ports())


def free_port():
    """It stays free while a server starts, or is down for a restart."""
    for port in itertools.islice(_ports, 100):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("No port is free.")


def wait_for(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)
    return value


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class Redis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.command = [program("redis-server", "redis-server"), "--bind", "127.0.0.1"]
        self.command += ["--port", str(self.port), "--save", ""]

    def start(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL)
        wait_for(lambda: is_listening(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()


class Postgres:
    def __init__(self):
        self.bin = Path(program("initdb", "postgresql")).parent
        self.port = free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None

    def _run(self, name, *arguments):
        command = [self.bin / name, "-D", self.folder, *arguments]
        subprocess.run(command, user=self.user, cwd="/", check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        # As docs/deployment.md asks: otherwise its log quotes the mail in a statement that fails.
        options += " -c log_min_error_statement=panic -c log_error_verbosity=terse"
        self._run("pg_ctl", "-o", options, "-l", f"{self.folder}/log", "-w", "start")

    def stop(self, mode="fast"):
        self._run("pg_ctl", "-m", mode, "-w", "stop")

    def __enter__(self):
        self.folder = tempfile.mkdtemp(prefix="mailclassifier-postgres-")
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop("immediate")
        shutil.rmtree(self.folder)
