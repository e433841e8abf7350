from unittest.mock import Mock

from celery import current_app
from celery.beat import Scheduler
from celery.signals import beat_init

from mailclassifier import tasks


def start_beat():
    scheduler = Scheduler(current_app, lazy=True)
    beat_init.send(Mock(scheduler=scheduler))
    return set(scheduler.schedule)


def test_beat_gets_the_apps_entries_and_sends_a_pulse_at_once(sent):
    assert {tasks.learning.tick.name, tasks.imap.tick.name} <= start_beat()
    assert sent == [("learning.pulse",)]


def test_a_host_can_switch_them_off(sent, settings):
    settings.MAILCLASSIFIER = {"BEAT_ENTRIES": False}
    assert (start_beat(), sent) == (set(), [])
