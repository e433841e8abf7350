from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def fingerprint_again(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """The fingerprint of mail with no Message-ID now covers its recipients and its delivery."""
    from ..engine.limits import MessageRefused
    from ..engine.parsing import parse

    emails, originals, copies = (
        apps.get_model("mailclassifier", name).objects.using(schema_editor.connection.alias)
        for name in ("Email", "RawMessage", "ImapCopy")
    )
    unnamed = emails.filter(message_id__regex=r"^[<> ]*$")
    for pk, mailbox, before in list(unnamed.values_list("pk", "mailbox_id", "fingerprint")):
        try:
            after = parse(bytes(originals.get(pk=pk).content)).fingerprint()
        except (MessageRefused, originals.model.DoesNotExist):
            continue
        # A process that was upgraded sooner may have stored it again.
        if not emails.filter(mailbox_id=mailbox, fingerprint=after).exists():
            emails.filter(pk=pk).update(fingerprint=after)
            copies.filter(mailbox_id=mailbox, fingerprint=before).update(fingerprint=after)


class Migration(migrations.Migration):
    dependencies = [
        ("mailclassifier", "0004_chosen_owners"),
    ]

    operations = [
        migrations.RunPython(fingerprint_again, migrations.RunPython.noop),
    ]
