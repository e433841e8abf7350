import sqlite3
import subprocess
import sys

import psycopg
import pytest
from django.core import checks
from django.core.management import call_command
from django.core.management.base import SystemCheckError
from django.db import connection, connections

from ..servers import ROOT


def problems(**options):
    found = checks.run_checks(tags=["mailclassifier"], **options)
    return [problem.msg for problem in found if problem.id == "mailclassifier.E005"]


def test_the_tests_own_database_passes(db):
    assert problems(databases=["default"]) == []


@pytest.mark.parametrize("vendor", ["mysql", "oracle", "microsoft"])
def test_another_kind_of_database_stops_migrate(db, monkeypatch, vendor):
    monkeypatch.setattr(connections["default"], "vendor", vendor)
    with pytest.raises(SystemCheckError, match=f"E005.*{vendor} is not supported"):
        call_command("migrate", skip_checks=False)


def test_an_old_sqlite_is_named(monkeypatch):
    monkeypatch.setattr(sqlite3.dbapi2, "sqlite_version_info", (3, 34, 1))
    assert ("too old" in "".join(problems())) == (connection.vendor == "sqlite")


def test_so_is_a_router_that_sends_mail_elsewhere(settings):
    class Router:
        def db_for_write(self, model, **hints):
            return "mail"

    settings.DATABASE_ROUTERS = [Router()]
    assert problems() == ["Mail cannot be stored: a router sends it to the database 'mail'."]


def test_postgresql_in_another_encoding_stops_migrate(postgres_server, monkeypatch):
    with psycopg.connect(postgres_server.url, autocommit=True) as server:
        server.execute("CREATE DATABASE old ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    monkeypatch.setenv("DATABASE_URL", postgres_server.url.removesuffix("postgres") + "old")
    command = [sys.executable, "manage.py", "migrate", "--settings=project.settings"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode
    assert "encoding is LATIN1" in result.stderr
