"""Finding the site's encoder, and storing its vectors."""

import copy
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from django.db import connection, transaction
from django.db.models.signals import post_delete

from mailclassifier import api
from mailclassifier.engine.features.encoder import text_of
from mailclassifier.engine.parsing.message import parse
from mailclassifier.models import Email, MessageVector
from mailclassifier.services.mail.deletion import delete_mailbox
from mailclassifier.services.tagging import encoding

from .. import mail
from ..servers import wait_for
from .desk import together

WITHOUT_THE_EXTRA = """
import sys, django
from django.conf import settings

sys.modules["onnxruntime"] = None
apps = ["django.contrib.auth", "django.contrib.contenttypes", "mailclassifier"]
settings.configure(INSTALLED_APPS=apps, MAILCLASSIFIER={"ENCODER": sys.argv[1]})
django.setup()
from mailclassifier import checks
from mailclassifier.services.tagging import encoding
print(encoding.current(), checks.check_encoder()[0].msg)
"""


def stored(mailbox, count=3):
    raws = [mail.note(f"Dinner at {hour}?") for hour in range(count)]
    return [(api.ingest(raw, mailbox), parse(raw)) for raw in raws]


def renamed(encoder):
    other = copy.copy(encoder)
    other.name = "another"
    return other


def test_the_setting_turns_a_fetched_encoder_off(encoder, settings):
    assert encoding.current() is encoder is not None
    settings.MAILCLASSIFIER = {"ENCODER": ""}
    assert encoding.current() is None


def test_there_is_none_until_it_is_fetched():
    assert encoding.current() is None


def test_it_follows_its_files_without_a_restart(encoder_files, settings, tmp_path, caplog):
    folder = tmp_path / "encoder"
    settings.MAILCLASSIFIER = {"ENCODER": folder}
    assert encoding.current() is None
    shutil.copytree(encoder_files, folder)
    wait_for(encoding.current, 10)
    (folder / "tokenizer.json").write_text("{")
    wait_for(lambda: not encoding.current(), 10)
    settings.MAILCLASSIFIER = {"ENCODER": str(folder)}
    assert encoding.current() is None
    assert caplog.text.count("cannot be loaded") == 1
    shutil.copy(encoder_files / "tokenizer.json", folder)
    wait_for(encoding.current, 10)
    shutil.rmtree(folder)
    wait_for(lambda: not encoding.current(), 10)


def test_without_the_extra_there_is_none_and_a_check_says_so(encoder_files):
    command = [sys.executable, "-c", WITHOUT_THE_EXTRA, encoder_files]
    printed = subprocess.check_output(command, text=True)
    assert printed.startswith("None ")
    assert "[encoder] extra" in printed


def test_a_message_is_encoded_once(encoder, mailbox, django_assert_num_queries):
    pairs = stored(mailbox)
    expected = encoder.encode([text_of(parsed) for _, parsed in pairs])
    encoding.keep(encoder, [(pairs[1][0], -expected[1])])
    expected[1] *= -1
    assert (encoding.vectors_of(encoder, [*pairs, pairs[0]]) == expected[[0, 1, 2, 0]]).all()
    with django_assert_num_queries(1):
        again = encoding.vectors_of(encoder, pairs[::-1])
    assert (again == expected[::-1]).all()
    assert again[0].dtype == np.float32


def test_another_encoders_vectors_are_replaced(encoder, mailbox):
    pairs = stored(mailbox)
    MessageVector.objects.all().delete()
    encoding.keep(renamed(encoder), [(email, np.ones(8, np.float32)) for email, _ in pairs])
    assert [len(vector) for vector in encoding.vectors_of(encoder, pairs)] == [384] * 3
    assert list(MessageVector.objects.values_list("encoder", flat=True)) == [encoder.name] * 3


@pytest.mark.parametrize(
    "delete",
    [
        lambda box: box.emails.get().delete(),
        lambda box: box.emails.all().delete(),
        lambda box: box.delete(),
        delete_mailbox,
    ],
    ids=["message", "query", "mailbox", "mailbox, quickly"],
)
def test_a_vector_goes_with_its_message_and_stays_gone(encoder, mailbox, delete):
    pairs, others = stored(mailbox, 1), stored("other", 1)
    encoding.vectors_of(encoder, pairs + others)
    delete(mailbox)
    assert len(encoding.vectors_of(encoder, pairs)[0]) == 384
    assert [vector.pk for vector in MessageVector.objects.all()] == [others[0][0].pk]


def test_writers_and_a_deletion_can_race(encoder, transactional_db):
    vector = np.ones(384, np.float32)
    for _ in range(5):
        pairs = [(email, vector) for email, _ in stored("robin", 12)]
        encoding.keep(renamed(encoder), pairs[::3])
        doomed = Email.objects.filter(pk__in=[email.pk for email, _ in pairs[::2]])
        writers = [partial(encoding.keep, encoder, order) for order in (pairs, pairs[::-1])]
        together(*writers, doomed.delete)
    assert set(MessageVector.objects.values_list("pk", "encoder")) == {
        (email.pk, encoder.name) for email in Email.objects.all()
    }


def test_a_vector_stored_in_the_middle_of_a_deletion_does_not_fail_it(encoder, transactional_db):
    [(email, _)] = stored("robin", 1)
    vector = [(email, np.ones(384, np.float32))]
    encoding.keep(encoder, vector)
    [(late, _)] = stored("robin", 1)

    def store_now(**kwargs):
        if connection.vendor == "postgresql":  # SQLite would make the other writer wait.
            together(partial(encoding.keep, encoder, [*vector, (late, vector[0][1])]))

    post_delete.connect(store_now, MessageVector)
    try:
        with transaction.atomic():
            Email.objects.all().delete()
    finally:
        post_delete.disconnect(store_now, MessageVector)
    assert not MessageVector.objects.exists()
