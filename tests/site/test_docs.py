"""The manual agrees with the code."""

import re
from dataclasses import fields

import pytest
from django.core.management import call_command, get_commands
from django.test import TestCase

from mailclassifier import conf
from mailclassifier.signals import email_tagged

from ..servers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def samples_in(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.mark.parametrize("page", [*filter(samples_in, PAGES)], ids=lambda page: page.name)
def test_the_samples_run(page, db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    try:
        for sample in samples_in(page):
            # Signals wait for a commit, which a test never makes.
            with TestCase.captureOnCommitCallbacks(execute=True):
                exec(compile(sample, page.name, "exec"), names)
            assert conf.problems(names.get("MAILCLASSIFIER", {})) == []
    finally:
        if "route" in names:
            email_tagged.disconnect(names["route"])


def test_every_setting_is_documented_with_its_default():
    rows = re.findall(
        r"^\| `([A-Z_]+)` \| `(.*?)` \|", (ROOT / "docs/settings.md").read_text(), re.M
    )
    defaults = {
        field.name: repr(field.default).replace("'", '"') for field in fields(conf.Settings)
    }
    assert dict(rows) == defaults


def test_every_command_is_documented():
    documented = re.findall(r"^\| `(mail_\w+)", (ROOT / "docs/commands.md").read_text(), re.M)
    assert set(documented) == {
        name for name, app in get_commands().items() if app == "mailclassifier"
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_no_migration_is_missing(db):
    call_command("makemigrations", "--check", "--dry-run", verbosity=0)
