import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def cascade(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """SQLite has one writer at a time, so there Django's own cascade misses nothing."""
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute(
            "ALTER TABLE mailclassifier_messagevector ADD CONSTRAINT mailclassifier_vector_of"
            " FOREIGN KEY (email_id) REFERENCES mailclassifier_email (id) ON DELETE CASCADE"
        )


class Migration(migrations.Migration):
    dependencies = [
        ("mailclassifier", "0008_jobs"),
    ]

    operations = [
        migrations.CreateModel(
            name="MessageVector",
            fields=[
                (
                    "email",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="mailclassifier.email",
                    ),
                ),
                ("encoder", models.CharField(max_length=32)),
                ("content", models.BinaryField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.RunPython(
            cascade, migrations.RunPython.noop, hints={"model_name": "messagevector"}
        ),
    ]
