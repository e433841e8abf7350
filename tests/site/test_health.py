import pytest
from django.utils import timezone

from mailclassifier.models.heartbeat import Heartbeat
from mailclassifier.services.jobs import queue
from mailclassifier.services.learning import status

pytestmark = pytest.mark.django_db


def test_with_no_broker_only_the_database_counts(client, settings, django_assert_num_queries):
    required = "django.contrib.auth.middleware.LoginRequiredMiddleware"
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, required]
    with django_assert_num_queries(1):
        response = client.get("/health/?strict")
    assert (response.status_code, response.json()) == (200, {"status": "ok", "database": True})
    assert "no-store" in response["Cache-Control"]


@pytest.mark.parametrize("silent", Heartbeat.Part.values)
def test_a_silent_part_of_celery_fails_only_the_strict_check(client, monkeypatch, silent):
    monkeypatch.setattr(queue, "has_broker", lambda: True)
    status.heard_from(*Heartbeat.Part)
    assert client.get("/health/?strict").json()["status"] == "ok"
    Heartbeat.objects.filter(part=silent).update(seen_at=timezone.now() - status.SILENCE)
    lenient, strict = client.get("/health/"), client.get("/health/?strict")
    assert (lenient.status_code, strict.status_code) == (200, 503)
    alive = {"database": True, "worker": True, "beat": True}
    assert lenient.json() == strict.json() == alive | {"status": "degraded", silent: False}
