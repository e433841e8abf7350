"""A host's process pays for the heavy libraries only once it handles mail."""

import subprocess
import sys

from mailclassifier import deferred

HEAVY = {"numpy", "scipy", "sklearn", "celery", "kombu", "fast_mail_parser", "selectolax", "nh3"}
HEAVY |= {"onnxruntime", "tokenizers", "huggingface_hub"}
HOST = """
import sys
import django
from django.conf import settings

apps = [f"django.contrib.{name}" for name in ("admin", "auth", "contenttypes")]
settings.configure(INSTALLED_APPS=[*apps, "mailclassifier"])
django.setup()
print(*sys.modules)
import mailclassifier.api
print(*sys.modules)
"""


def test_starting_django_loads_no_heavy_library():
    printed = subprocess.check_output([sys.executable, "-c", HOST], text=True)
    at_start, in_use = (set(line.split()) for line in printed.splitlines())
    assert "mailclassifier.admin.versions" in at_start
    assert not HEAVY & at_start
    assert {"numpy", "fast_mail_parser"} <= in_use
    assert "onnxruntime" not in in_use


def test_each_deferred_module_can_be_imported():
    for name in deferred.__all__:
        assert getattr(deferred, name).__name__.endswith(f".{name}")
