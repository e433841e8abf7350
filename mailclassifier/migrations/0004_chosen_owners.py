from typing import Any

from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

import mailclassifier.models.mailbox


def clear_owners(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """0.1.0 made a first member the owner, and such an owner looks just like a chosen one."""
    mailboxes: Any = apps.get_model("mailclassifier", "Mailbox").objects
    mailboxes.using(schema_editor.connection.alias).filter(has_had_members=True).update(owner=None)


class Migration(migrations.Migration):
    dependencies = [
        ("mailclassifier", "0003_deleted_mail"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RunPython(
            clear_owners, migrations.RunPython.noop, hints={"model_name": "mailbox"}
        ),
        migrations.RemoveField(
            model_name="mailbox",
            name="has_had_members",
        ),
        migrations.AlterField(
            model_name="mailbox",
            name="owner",
            field=models.ForeignKey(
                blank=True,
                help_text="Optional. Deleting this user deletes the mailbox and all its mail, unless it has another member at that moment.",
                null=True,
                on_delete=mailclassifier.models.mailbox.cascade_unless_shared,
                related_name="mailclassifier_own_mailboxes",
                to=settings.AUTH_USER_MODEL,
                verbose_name="owner",
            ),
        ),
    ]
