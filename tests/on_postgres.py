"""Runs the tests that use a database against a PostgreSQL server of their own."""

import os
import subprocess
import sys

from .servers import Postgres

if __name__ == "__main__":
    arguments = sys.argv[1:] or ["-n", "auto", "--ignore=tests/engine", "--ignore=tests/site"]
    with Postgres() as server:
        environment = os.environ | {"TEST_DATABASE_URL": server.url}
        status = subprocess.call([sys.executable, "-m", "pytest", *arguments], env=environment)
    sys.exit(status)
