from django.db import migrations, models

import mailclassifier.models.job


class Migration(migrations.Migration):
    dependencies = [("mailclassifier", "0007_learning")]

    operations = [
        migrations.RenameField("upload", "touched_at", "due_at"),
        migrations.RenameField("upload", "attempts", "failures"),
        migrations.RenameField("retagjob", "queued_at", "due_at"),
        migrations.AlterField(
            "upload",
            "due_at",
            models.DateTimeField(default=mailclassifier.models.job.resend_time, editable=False),
        ),
        migrations.AlterField(
            "retagjob",
            "due_at",
            models.DateTimeField(default=mailclassifier.models.job.resend_time, editable=False),
        ),
        migrations.AlterField(
            "upload",
            "failures",
            models.PositiveIntegerField(
                default=0, editable=False, verbose_name="failures in a row"
            ),
        ),
        migrations.AddField(
            "retagjob",
            "failures",
            models.PositiveIntegerField(
                default=0, editable=False, verbose_name="failures in a row"
            ),
        ),
        migrations.AlterField(
            "learner",
            "failures",
            models.PositiveIntegerField(default=0, verbose_name="failed runs in a row"),
        ),
        migrations.AddField(
            "upload", "leased_until", models.DateTimeField(editable=False, null=True)
        ),
        migrations.AddField(
            "retagjob", "leased_until", models.DateTimeField(editable=False, null=True)
        ),
        migrations.AddField("upload", "lease_key", models.UUIDField(editable=False, null=True)),
        migrations.AddField("retagjob", "lease_key", models.UUIDField(editable=False, null=True)),
        migrations.AddField(
            "imapaccount", "lease_key", models.UUIDField(editable=False, null=True)
        ),
        migrations.AddField(
            "retagjob",
            "kind",
            models.CharField(choices=[("retag", "Retag")], default="retag", max_length=20),
        ),
    ]
