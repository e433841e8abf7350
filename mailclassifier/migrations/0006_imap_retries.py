from typing import Any

from django.db import migrations, models


def ask_again(apps: Any, schema_editor: Any) -> None:
    """Have the next sync look for what a limit hid, and for what Exchange sent a notice for."""
    database = schema_editor.connection.alias
    copies = apps.get_model("mailclassifier", "ImapCopy").objects.using(database)
    notice = "Retrieval using the IMAP4 protocol failed"
    copies.filter(email__subject__startswith=notice).update(uid=None)
    apps.get_model("mailclassifier", "ImapFolder").objects.using(database).update(modseq=None)


class Migration(migrations.Migration):
    dependencies = [
        ("mailclassifier", "0005_fingerprint_deliveries"),
    ]

    operations = [
        migrations.AddField(
            model_name="imaprefusal",
            name="temporary",
            field=models.BooleanField(default=False, verbose_name="asked for again"),
        ),
        migrations.RunPython(ask_again, migrations.RunPython.noop),
    ]
