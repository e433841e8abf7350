"""System checks."""

import os
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from django.core import checks
from django.core.exceptions import ValidationError
from django.db import DEFAULT_DB_ALIAS, connection, router

from . import conf
from .engine.features.encoder_files import EncoderError
from .models import Email, Mailbox
from .services.jobs import queue
from .services.tagging import encoder_folder
from .sources import packages


@checks.register("mailclassifier")
def check_settings(**kwargs: Any) -> list[checks.CheckMessage]:
    found = conf.problems(conf.given())
    return [checks.Error(problem, id="mailclassifier.E001") for problem in found]


@checks.register("mailclassifier")
def check_database(
    databases: Sequence[str] | None = None, **kwargs: Any
) -> list[checks.CheckMessage]:
    if not (problem := _database_problem(may_connect=DEFAULT_DB_ALIAS in (databases or ()))):
        return []
    hint = "The default database must be PostgreSQL in UTF-8, or SQLite 3.35 or later with FTS5."
    return [checks.Error(f"Mail cannot be stored: {problem}.", hint=hint, id="mailclassifier.E005")]


def _database_problem(may_connect: bool) -> str:
    if (alias := router.db_for_write(Email)) != DEFAULT_DB_ALIAS:
        return f"a router sends it to the database {alias!r}"
    if connection.vendor == "sqlite":
        sqlite: Any = connection.Database  # type: ignore[attr-defined]
        if sqlite.sqlite_version_info < (3, 35):  # Earlier ones do not give new rows' keys.
            return f"SQLite {sqlite.sqlite_version} is too old"
        with closing(sqlite.connect(":memory:")) as scratch:
            if ("ENABLE_FTS5",) not in scratch.execute("PRAGMA compile_options"):
                return "this SQLite was built without FTS5"
    elif connection.vendor == "postgresql":
        if may_connect:
            with connection.cursor() as cursor:
                cursor.execute("SHOW server_encoding")
                if (encoding := cursor.fetchone()[0]) != "UTF8":
                    return f"the database's encoding is {encoding}"
    # A project with no database can still parse mail.
    elif connection.settings_dict["ENGINE"] != "django.db.backends.dummy":
        return f"{connection.vendor} is not supported"
    return ""


@checks.register("mailclassifier")
def check_retraining(**kwargs: Any) -> list[checks.CheckMessage]:
    if queue.has_broker():
        return []
    return [
        checks.Info(
            "No Celery broker is set, so mail is tagged but models do not retrain by themselves.",
            hint="Set up Celery with a worker and beat, or run `manage.py mail_train` from cron "
            "and add this id to SILENCED_SYSTEM_CHECKS.",
            id="mailclassifier.I001",
        )
    ]


@checks.register("mailclassifier")
def check_encoder(**kwargs: Any) -> list[checks.CheckMessage]:
    if conf.problems(conf.given()) or not (folder := encoder_folder.path()):
        return []
    if "ENCODER" not in conf.given() and not os.path.exists(folder):
        return []
    try:
        encoder_folder.verify(folder)
    except EncoderError as error:
        if encoder_folder.hub_model():
            hint = "Run `manage.py mail_encoder`."
        else:
            hint = "`manage.py mail_encoder --to FOLDER` makes a folder for the ENCODER setting."
        problem = f"Mail is tagged without the sentence encoder. {error}"
        return [checks.Warning(problem, hint=hint, id="mailclassifier.W001")]
    return []


@checks.register("mailclassifier")
def check_anymail(**kwargs: Any) -> list[checks.CheckMessage]:
    slug = packages.given("ANYMAIL_MAILBOX")
    if not slug:
        return []
    if not packages.has_anymail():
        problem = "MAILCLASSIFIER['ANYMAIL_MAILBOX'] is set, but Anymail is not installed."
        return [checks.Error(problem, hint="pip install django-anymail", id="mailclassifier.E002")]
    try:
        Mailbox._meta.get_field("slug").clean(slug, None)
    except ValidationError as error:
        problem = f"MAILCLASSIFIER['ANYMAIL_MAILBOX'] must be a mailbox's slug, not {slug!r}."
        return [checks.Error(problem, hint=" ".join(error.messages), id="mailclassifier.E003")]
    return []


@checks.register("mailclassifier")
def check_django_mailbox(**kwargs: Any) -> list[checks.CheckMessage]:
    if not packages.given("DJANGO_MAILBOX") or packages.has_django_mailbox():
        return []
    return [
        checks.Error(
            "MAILCLASSIFIER['DJANGO_MAILBOX'] is on, but django-mailbox is not an installed app.",
            hint="pip install django-mailbox, and add 'django_mailbox' to INSTALLED_APPS.",
            id="mailclassifier.E004",
        )
    ]
