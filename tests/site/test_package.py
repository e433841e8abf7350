"""The app as a stranger gets it: installed into a new environment, in a `startproject` site."""

import glob
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from ..mail import DEMO
from ..servers import ROOT

pytestmark = pytest.mark.package

VISIT = """
import json, sys, time
from pathlib import Path
from django.contrib.auth.models import User
from django.test import Client
from mailclassifier import api, testing
from mailclassifier.models import Category, Mailbox

mailbox = Mailbox.objects.get()
mailbox.members.add(User.objects.create_superuser("robin"))
client = Client(SERVER_NAME="localhost")
login = client.get("/mail/")["Location"]
client.force_login(User.objects.get())
email = mailbox.emails.filter(category__slug="billing").first()
pages = ["/mail/", email.get_absolute_url(), "/admin/mailclassifier/email/"]
responses = [client.get(page, follow=True) for page in pages]
mailbox.categories.create(slug="house", name="House")
first, second = (testing.make_message(f"Rent for flat {n}", "The rent is due.") for n in (1, 2))
started = time.monotonic()
api.label(api.ingest(first, mailbox), "house")
print(json.dumps({
    "login": login,
    "statuses": [response.status_code for response in responses],
    "has_tabs": b"Order Confirmation" in responses[0].content,
    "similar": api.classify(second, mailbox).category,
    "hung": time.monotonic() - started > 20,
    "loaded_sklearn": "sklearn" in sys.modules,
}))
"""


def run(*command, cwd):
    plain = {name: value for name, value in os.environ.items() if not name.startswith("DJANGO")}
    done = subprocess.run(command, cwd=cwd, env=plain, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def python_for_django_6():
    found = [shutil.which(f"python3.{minor}") for minor in (14, 13, 12)]
    found += sorted(glob.glob(os.path.expanduser("~/.pyenv/versions/3.1[2-9].*/bin/python")))
    for path in filter(None, [os.environ.get("NEWER_PYTHON"), *found]):
        if subprocess.run([path, "-V"], capture_output=True).returncode == 0:
            return path
    return pytest.skip("Django 6 needs Python 3.12 or newer: install one, or set NEWER_PYTHON")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, cwd=folder)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_only_the_app(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.partition("/")[0].partition("-")[0] for name in names} == {
        "mailclassifier",
        "django_mailclassifier",
    }
    assert {"py.typed", "LICENSE", "model.npz"} <= {Path(name).name for name in names}


@pytest.mark.parametrize("django", ["5.2", "6"])
def test_one_app_one_include_and_migrate_give_a_tagged_inbox(django, wheel, tmp_path):
    if django == "6":
        base, requirements = python_for_django_6(), [wheel, "django>=6,<7"]
    else:
        base, requirements = sys.executable, [f"git+{ROOT.as_uri()}", "django~=5.2.0"]
    run(base, "-m", "venv", "env", cwd=tmp_path)
    python = tmp_path / "env" / "bin" / "python"
    run(python, "-m", "pip", "install", "--quiet", *requirements, cwd=tmp_path)
    run(python, "-m", "django", "startproject", "host", ".", cwd=tmp_path)
    with open(tmp_path / "host" / "settings.py", "a") as settings:
        settings.write('INSTALLED_APPS += ["mailclassifier"]\n')
    with open(tmp_path / "host" / "urls.py", "a") as urls:
        urls.write("from django.urls import include\n")
        urls.write('urlpatterns += [path("mail/", include("mailclassifier.urls"))]\n')

    def manage(*arguments):
        return run(python, "manage.py", *arguments, cwd=tmp_path)

    manage("migrate")
    assert "No changes detected" in manage("makemigrations", "--check", "--dry-run")
    assert "mail_train" in manage("check")
    assert "Imported 60 messages" in manage("mail_import", DEMO, "--mailbox", "robin")
    assert json.loads(manage("shell", "-v0", "-c", VISIT).splitlines()[0]) == {
        "login": "/admin/login/?next=/mail/",
        "statuses": [200, 200, 200],
        "has_tabs": True,
        "similar": "house",
        "hung": False,
        "loaded_sklearn": False,
    }
    assert "Released" in manage("mail_train")


def test_the_pages_and_services_pass_their_tests_on_django_6(tmp_path):
    run(python_for_django_6(), "-m", "venv", "env", cwd=tmp_path)
    python = tmp_path / "env" / "bin" / "python"
    pins = (ROOT / "requirements.txt").read_text().splitlines()
    others = [pin for pin in pins if not pin.startswith("django==")]
    (tmp_path / "pins").write_text("\n".join([*others, "django>=6,<7"]))
    run(python, "-m", "pip", "install", "--quiet", "-r", "pins", cwd=tmp_path)
    folders = [f"tests/{name}" for name in ("admin", "inbox", "rest", "services")]
    run(python, "-m", "pytest", "-q", "-n", "auto", "-k", "not browser", *folders, cwd=ROOT)
