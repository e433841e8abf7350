"""What the REST API adds to the Python functions behind it, through a real gunicorn.

python -m benchmarks.rest CORPUS [--postgres] [--messages N]
"""

import argparse
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from tests.servers import Postgres, free_port, is_listening, wait_for

from .harness import print_table, seconds, start_site

WORKERS = 2
QUERIES = ["", "order", "unsubscribe", "invoice", "has:attachment"] * 20
# The site's settings, less the rate limit.
SERVER = """
import sys
from project import settings
settings.MAILCLASSIFIER = {"REST_REQUESTS_A_MINUTE": 10**9}
from gunicorn.app.wsgiapp import run
sys.exit(run())
"""


@contextmanager
def gunicorn() -> Iterator[int]:
    port = free_port()
    options = [f"--bind=127.0.0.1:{port}", f"--workers={WORKERS}", "--log-level=warning"]
    with subprocess.Popen([sys.executable, "-c", SERVER, *options, "project.wsgi"]) as server:
        try:
            wait_for(lambda: is_listening(port))
            yield port
        finally:
            server.terminate()


class Client:
    """Holds a token for a mailbox of its own."""

    def __init__(self, port: int, slug: str) -> None:
        from mailclassifier.models import Mailbox
        from mailclassifier.models.token import Token
        from mailclassifier.services import tokens

        mailbox = Mailbox.objects.create(slug=slug)
        secret = tokens.issue(Token(name=slug, mailbox=mailbox, can_ingest=True, can_read=True))
        self.port = port
        self.headers = {"Authorization": f"Bearer {secret}", "Content-Type": "message/rfc822"}

    def classify(self, raw: bytes) -> None:
        self._request("POST", "classify", raw)

    def ingest(self, raw: bytes) -> None:
        self._request("POST", "messages", raw)

    def search(self, query: str) -> None:
        self._request("GET", f"messages?q={query}")

    def _request(self, method: str, path: str, body: bytes | None = None) -> None:
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request(method, f"/api/{path}", body, self.headers)
        response = connection.getresponse()
        answer = response.read()
        connection.close()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path} gave {response.status}: {answer[:200]!r}")


def rate(work: Callable[[Any], object], items: Sequence[Any], at_once: int = 1) -> str:
    with ThreadPoolExecutor(at_once) as pool:
        each = pool.map if at_once > 1 else map
        return f"{len(items) / seconds(lambda: list(each(work, items))):,.0f}"


def compare(raws: list[bytes], port: int) -> list[list[str]]:
    from mailclassifier import api
    from mailclassifier.services import paging, search
    from mailclassifier.services.mail import ingest

    mailbox = ingest.open_mailbox("python")
    emails = mailbox.emails.select_related("category")
    in_python: dict[str, Callable[[Any], object]] = {
        "classify": lambda raw: api.classify(raw, mailbox),
        "ingest": lambda raw: api.ingest(raw, mailbox),
        "search": lambda query: paging.page(search.search(emails, query), None, 50),
    }
    alone, together = Client(port, "alone"), Client(port, "together")
    # Each process loads the model and fills its cache of words before it is timed.
    for classify in (in_python["classify"], alone.classify, together.classify):
        rate(classify, raws, 1 if classify is in_python["classify"] else WORKERS)
    return [
        [
            name,
            rate(in_python[name], items),
            rate(getattr(alone, name), items),
            rate(getattr(together, name), items, WORKERS),
        ]
        for name, items in (("classify", raws), ("ingest", raws), ("search", QUERIES))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder of .eml files")
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--messages", type=int, help="use only this many")
    arguments = parser.parse_args()
    paths = sorted(arguments.corpus.rglob("*.eml"))[: arguments.messages]
    with ExitStack() as stack:
        start_site(stack.enter_context(Postgres()).url if arguments.postgres else "")
        rows = compare([path.read_bytes() for path in paths], stack.enter_context(gunicorn()))
    database = "PostgreSQL" if arguments.postgres else "SQLite"
    print_table(
        f"Calls a second: {len(paths)} messages, on {database}",
        ["operation", "Python", "REST, one client", f"REST, {WORKERS} clients"],
        rows,
    )


if __name__ == "__main__":
    main()
