from datetime import UTC

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def fingerprint_again(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """The fingerprint of mail with no Message-ID now covers its recipients and its delivery."""
    from mailclassifier.engine.parsing.limits import MessageRefused
    from mailclassifier.engine.parsing.message import parse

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


def read_again(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """0.1.0 misread some mail, such as digests, which searches then missed."""
    from mailclassifier.engine.parsing.limits import MessageRefused
    from mailclassifier.engine.parsing.message import parse
    from mailclassifier.services.mail.describing import list_line
    from mailclassifier.services.search import stored_words

    emails, originals, texts = (
        apps.get_model("mailclassifier", name).objects.using(schema_editor.connection.alias)
        for name in ("Email", "RawMessage", "SearchText")
    )
    fields = ("subject", "sender", "sender_name", "snippet", "date", "attachment_count")
    after = 0
    while batch := list(emails.filter(pk__gt=after).order_by("pk")[:20]):
        keys = [email.pk for email in batch]
        raws = dict(originals.filter(pk__in=keys).values_list("pk", "content"))
        indexed = dict(texts.filter(pk__in=keys).values_list("pk", "words"))
        for email in batch:
            try:
                parsed = parse(bytes(raws.get(email.pk, b"")))
            except MessageRefused:
                continue
            line = list_line(parsed, email.stored_at.astimezone(UTC))
            if line["date"] == email.stored_at:
                line["date"] = email.date
            if new := {name: line[name] for name in fields if line[name] != getattr(email, name)}:
                emails.filter(pk=email.pk).update(**new)
            if (words := stored_words(parsed)) != indexed.get(email.pk):
                texts.filter(pk=email.pk).update(words=words)
        after = keys[-1]


class Migration(migrations.Migration):
    dependencies = [
        ("mailclassifier", "0004_chosen_owners"),
    ]

    operations = [
        migrations.RunPython(fingerprint_again, migrations.RunPython.noop),
        migrations.RunPython(read_again, migrations.RunPython.noop),
    ]
