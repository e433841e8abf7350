import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def note_earlier_deletions(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """0.1.0 knew of deleted mail only from IMAP, and never cleared the index's files."""
    database = schema_editor.connection.alias
    copies, deleted, learners, purges = (
        apps.get_model("mailclassifier", name).objects.using(database)
        for name in ("ImapCopy", "DeletedMessage", "Learner", "IndexPurge")
    )
    gone = copies.filter(email=None).values("mailbox_id", "fingerprint").distinct()
    deleted.bulk_create((deleted.model(**row) for row in gone), batch_size=2_000)
    if learners.exists():  # A new database has none yet.
        purges.create()


class Migration(migrations.Migration):
    dependencies = [
        ("mailclassifier", "0002_search_index"),
    ]

    operations = [
        migrations.CreateModel(
            name="IndexPurge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="DeletedMessage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("fingerprint", models.CharField(max_length=64)),
                (
                    "mailbox",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="mailclassifier.mailbox",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("mailbox", "fingerprint"), name="mailclassifier_deleted_once"
                    )
                ],
            },
        ),
        migrations.RunPython(
            note_earlier_deletions,
            migrations.RunPython.noop,
            hints={"model_name": "deletedmessage"},
        ),
    ]
