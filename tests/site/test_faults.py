import pytest

from ..servers import program
from . import faults


@pytest.mark.parametrize(("database", "kinds"), [("SQLite", 16), ("PostgreSQL", 17)])
def test_one_of_each_fault_loses_nothing(database, kinds):
    program("redis-server", "redis-server")
    program("ps", "procps")
    program("dovecot", "dovecot-imapd")
    if database == "PostgreSQL":
        program("initdb", "postgresql")
    report = faults.run(database, kinds, seed=1)
    assert {name: count for name, count in report["violations"].items() if count} == {}
    assert list(report["faults"].values()) == [1] * kinds
    assert all(report["work"].values())
