"""A view for load balancers and monitors. It needs no login, and tells nothing of any mailbox."""

from django.contrib.auth.decorators import login_not_required
from django.db import Error as DatabaseFailure
from django.db import transaction
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from .services.learning import status


@transaction.non_atomic_requests
@login_not_required
@never_cache
@require_safe
def health(request: HttpRequest) -> JsonResponse:
    """503 without the database. Mail is tagged without Celery, so that counts only if `?strict`."""
    try:
        workers = status.worker_status()
    except DatabaseFailure:
        return JsonResponse({"status": "down", "database": False}, status=503)
    found = {"database": True}
    if workers.has_broker:
        found |= {"worker": workers.worker_alive, "beat": workers.beat_alive}
    if all(found.values()):
        return JsonResponse({"status": "ok", **found})
    code = 503 if "strict" in request.GET else 200
    return JsonResponse({"status": "degraded", **found}, status=code)
