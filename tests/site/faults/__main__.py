import json
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import django

from ...dovecot import Dovecot
from ...imap_proxy import Proxy
from ...servers import ROOT, Postgres, Redis
from ..processes import Production


def main(database, faults, seed):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mailclassifier-")))
        postgres = stack.enter_context(Postgres()) if database == "PostgreSQL" else None
        redis, dovecot = stack.enter_context(Redis()), stack.enter_context(Dovecot())
        proxy = stack.enter_context(Proxy(dovecot))
        url = postgres.url if postgres else f"sqlite:///{folder}/db.sqlite3"
        own = {"DJANGO_SETTINGS_MODULE": f"{__package__}.settings", "PYTHONPATH": str(ROOT)}
        site = stack.enter_context(Production(folder, url, redis.url, **own))
        os.environ |= site.environment
        django.setup()
        from .scene import Scene
        from .trial import trial

        report = None
        try:
            report = trial(Scene(site, redis, dovecot, proxy, postgres), faults, seed)
        finally:
            if not report or any(report["violations"].values()):
                print(site.logs(), file=sys.stderr)
        print(json.dumps(report))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
