import importlib
import signal

import pytest
import redis
from celery import current_app

from mailclassifier import api
from mailclassifier.models import Category, RetagJob
from mailclassifier.services.jobs import queue
from mailclassifier.services.learning import schedule

from ..mail import receipt
from .desk import learner


@pytest.fixture
def broker(redis_server, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_WRITE_URL", redis_server.url)
    # As in a new process, which remembers no broker that failed.
    importlib.reload(queue)
    yield redis_server
    importlib.reload(queue)


def test_with_no_broker_nothing_is_sent_and_the_work_waits(mailbox, commit, monkeypatch):
    connections = []
    monkeypatch.setattr(current_app, "connection_for_write", lambda **_: connections.append(1))
    with commit():
        api.label(api.ingest(receipt(), mailbox), "billing")
    assert not connections
    assert learner(mailbox).due_at


def test_tasks_are_sent_after_commit_and_training_to_its_queue(mailbox, broker, commit, settings):
    settings.MAILCLASSIFIER = {"TRAINING_QUEUE": "slow"}
    with redis.Redis.from_url(broker.url) as client:
        with commit():
            api.label(api.ingest(receipt(), mailbox), "billing")
            schedule.retrain_now(learner(mailbox))
            assert not client.keys()
        assert b"mailclassifier.tasks.learning.tick" in client.lpop("celery")
        assert b"mailclassifier.tasks.learning.train" in client.lpop("slow")


@pytest.mark.parametrize("hung", [False, True])
def test_a_broken_broker_is_tried_once_and_loses_nothing(mailbox, broker, commit, caplog, hung):
    if hung:
        broker.process.send_signal(signal.SIGSTOP)
    else:
        broker.stop()
    with commit():
        api.label(api.ingest(receipt(), mailbox), "billing")
        schedule.retrain_now(learner(mailbox))
    assert caplog.text.count("waits for the next tick") == 1
    assert broker.url not in caplog.text
    assert learner(mailbox).due_at
    assert api.ingest(receipt(2), mailbox).category.slug == "billing"


@pytest.fixture
def eager(settings):
    settings.CELERY_TASK_ALWAYS_EAGER = settings.CELERY_TASK_EAGER_PROPAGATES = True


def test_in_eager_mode_tasks_run_here_and_not_on_the_broker(transactional_db, eager, broker):
    email = api.ingest(receipt(), "robin")
    travel = Category.objects.get(slug="travel")
    email.mailbox.rules.create(kind="subject", value="order", category=travel)
    assert email.mailbox.emails.get().category == travel
    with redis.Redis.from_url(broker.url) as client:
        assert not client.keys()


def test_in_eager_mode_labels_train_with_no_broker(transactional_db, eager, desk, settings):
    settings.MAILCLASSIFIER = {"RETRAIN_AFTER_LABELS": 1, "RETRAIN_DELAY": 0}
    assert not learner(desk).released
    api.label(api.ingest(receipt(), desk), "garden")
    assert learner(desk).released
    assert not RetagJob.objects.exists()
