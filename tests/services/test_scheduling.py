import threading
import time
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection

from mailclassifier import api
from mailclassifier.engine.learning import training as engine
from mailclassifier.models import Email, Learner, Mailbox, RetagJob, TrainingRun
from mailclassifier.services import releases
from mailclassifier.services.learning import schedule, status, training
from mailclassifier.tasks import learning as tasks

from ..servers import wait_for
from .desk import about, learner, let_pass, minutes_to_next_run, teach, together


@pytest.fixture
def meanwhile(monkeypatch):
    """Has something happen once, in the middle of the next run."""
    real = engine.train

    def arrange(event):
        def train(*arguments):
            monkeypatch.setattr(engine, "train", real)
            outcome = real(*arguments)
            event()
            return outcome

        monkeypatch.setattr(engine, "train", train)

    return arrange


def fail():
    raise ValueError(" ".join(Email.objects.values_list("sender", flat=True)))


def mail_train(*arguments):
    call_command("mail_train", *arguments, stdout=(output := StringIO()))
    return output.getvalue()


def test_one_label_waits_for_the_interval_and_a_burst_makes_one_early_run(trained, desk, sent):
    teach(desk, "music", count=1)
    assert minutes_to_next_run(desk) == 5
    assert training.train_if_due(learner(desk).pk) is None
    teach(desk, "music", count=14)
    assert minutes_to_next_run(desk) == 0
    assert sent == [("learning.tick",)] * 2
    let_pass(desk, seconds=11)
    tasks.tick()
    assert sent[-1] == ("learning.train", learner(desk).pk)
    for _ in range(2):
        tasks.train(learner(desk).pk)
    assert [version.label_count for version in learner(desk).versions.order_by("pk")] == [12, 27]
    assert (learner(desk).waiting, learner(desk).due_at) == (0, None)


def test_the_idle_check_is_one_query(trained, sent, django_assert_num_queries):
    tasks.retag(RetagJob.objects.get().pk)
    mailboxes = Mailbox.objects.bulk_create(Mailbox(slug=f"m{number}") for number in range(200))
    Learner.objects.bulk_create(Learner(mailbox=mailbox) for mailbox in mailboxes)
    with django_assert_num_queries(1):
        tasks.tick()
    assert not sent


def test_a_label_given_during_a_run_gets_another(desk, meanwhile):
    meanwhile(lambda: teach(desk, "music", count=1))
    assert api.train(desk).version.label_count == 12
    assert (learner(desk).waiting, minutes_to_next_run(desk)) == (1, 5)


def test_a_second_run_is_turned_away(desk, meanwhile):
    seen = []
    meanwhile(lambda: seen.extend([api.train(desk).status, mail_train()]))
    run = api.train(desk)
    assert seen[0] == "skipped"
    assert seen[1].startswith("robin: Another run is training this model.")
    assert run.status == "released"
    assert status.learner_status(learner(desk)).last_run == run


@pytest.mark.parametrize("ask", [lambda desk: schedule.retrain_now(learner(desk)), api.train])
def test_a_run_that_is_asked_for_during_another_follows_it(desk, meanwhile, sent, ask):
    meanwhile(lambda: (ask(desk), sent.clear()))
    api.train(desk)
    assert ("learning.train", learner(desk).pk) in sent
    assert training.train_if_due(learner(desk).pk).status == "released"
    assert not training.waiting().exists()


def test_a_long_step_keeps_its_lease(transactional_db, desk, meanwhile, monkeypatch):
    monkeypatch.setattr(Learner, "LEASE", timedelta(seconds=2))
    held = []
    meanwhile(lambda: (time.sleep(3), held.extend(training.under_way())))
    assert api.train(desk).status == "released"
    assert held == [learner(desk)]


def test_a_run_that_outlasts_the_time_limit_is_not_released(desk, meanwhile, settings):
    settings.MAILCLASSIFIER = {"TRAINING_TIME_LIMIT": 1}
    meanwhile(lambda: time.sleep(1))
    run = api.train(desk)
    assert (run.status, learner(desk).released) == ("failed", None)
    assert "time limit" in run.summary


def test_workers_that_race_make_one_run(transactional_db, desk):
    let_pass(desk, hours=1)
    pk = learner(desk).pk
    together(*[lambda: tasks.train(pk)] * 3)
    assert TrainingRun.objects.get().status == "released"


def test_a_label_and_the_end_of_a_run_do_not_deadlock(transactional_db, desk, monkeypatch):
    email, ending, release = api.ingest(about("music"), desk), threading.Event(), releases.release

    def is_blocked():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()

    def release_once_the_label_waits(version):
        ending.set()
        if connection.vendor == "postgresql":
            wait_for(is_blocked)
        release(version)

    monkeypatch.setattr(releases, "release", release_once_the_label_waits)
    run, given = together(
        lambda: api.train(desk), lambda: ending.wait(60) and api.label(email, "music")
    )
    assert (run.status, given.email, learner(desk).waiting) == ("released", email, 1)


def test_failures_back_off_quote_no_mail_and_end_with_a_success(desk, meanwhile, caplog):
    waits = []
    for _ in range(11):
        let_pass(desk, days=1)
        meanwhile(fail)
        run = training.train_if_due(learner(desk).pk)
        teach(desk, "music", count=1)
        waits.append(minutes_to_next_run(desk))
    assert waits == [1, 2, 4, 8, 16, 32, 64, 128, 256, 360, 360]
    assert run.status == "failed"
    assert "ValueError" in run.summary
    assert "in fail" in caplog.text
    assert "@house" not in run.summary + caplog.text
    assert api.train(desk).status == "released"
    assert learner(desk).failures == 0


def test_endless_failures_fill_no_table_or_column(desk, meanwhile):
    failing = learner(desk)
    TrainingRun.objects.bulk_create(
        TrainingRun(learner=failing, status="failed") for _ in range(500)
    )
    Learner.objects.update(failures=32_767)
    kept = []
    for _ in range(2):
        meanwhile(fail)
        assert api.train(desk).status == "failed"
        kept.append(TrainingRun.objects.count())
    assert kept[0] == kept[1] < 500


def test_a_run_that_died_is_shown_as_failed_and_tried_again(desk, meanwhile):
    seen = []

    def while_it_gives_no_sign_of_life():
        seen.append(status.learner_status(learner(desk)).is_training)
        let_pass(desk, seconds=31)
        seen.append(status.learner_status(learner(desk)).last_run.status)
        seen.append(training.waiting().exists())
        let_pass(desk, seconds=30)
        tasks.train(training.due().get().pk)
        seen.extend(run.status for run in TrainingRun.objects.order_by("pk"))

    meanwhile(while_it_gives_no_sign_of_life)
    api.train(desk)
    assert seen == [True, "failed", True, "failed", "released"]


def test_a_run_that_loses_its_connection_frees_its_lease(transactional_db, desk, meanwhile):
    def lose_connection():
        # SQLite has no server to lose.
        if connection.vendor == "postgresql":
            connection.connection.close()
        raise OperationalError

    meanwhile(lose_connection)
    assert api.train(desk).status == "failed"
    assert learner(desk).leased_until is None


def test_a_run_that_overran_leaves_its_successor_alone(desk, meanwhile):
    meanwhile(lambda: (let_pass(desk, hours=1), api.train(desk)))
    late = api.train(desk)
    assert (late.status, late.version) == ("failed", None)
    assert "time limit" in late.summary
    assert learner(desk).released == learner(desk).versions.get()
    assert learner(desk).due_at is None


def test_a_run_does_not_replace_a_model_that_it_was_not_compared_with(desk, trained, meanwhile):
    api.train(desk)
    meanwhile(lambda: releases.release(trained))
    assert api.train(desk).status == "rejected"
    assert learner(desk).released == trained


def test_a_mailbox_may_be_deleted_during_its_run(desk, meanwhile):
    meanwhile(Mailbox.objects.all().delete)
    assert api.train(desk).status == "failed"
    assert not TrainingRun.objects.exists()


def test_the_command_trains_what_is_waiting_and_finishes_the_jobs(desk, meanwhile):
    assert "robin: Released" in mail_train("--algorithm", "naive_bayes")
    assert learner(desk).released.algorithm == "naive_bayes"
    assert not RetagJob.objects.exists()
    assert mail_train() == "No model has changes waiting.\n"
    assert "no labels" in mail_train("--site")
    with pytest.raises(CommandError, match="no mailbox 'typo'"):
        mail_train("--mailbox", "typo")
    meanwhile(fail)
    with pytest.raises(CommandError, match="Training failed"):
        mail_train("--mailbox", "robin")
