"""Reading a raw message from a request."""

from django.http import HttpRequest

from ..engine.parsing.limits import MAX_MESSAGE_BYTES
from .errors import Refusal

MAX_JSON_BYTES = 2 * 1024 * 1024
_RAW_TYPES = ("message/rfc822", "application/octet-stream")
# For `openapi_extra`: django-ninja describes only the bodies that it reads itself.
RAW_BODY = {
    "requestBody": {
        "required": True,
        "description": f"The message's bytes, up to {MAX_MESSAGE_BYTES >> 20} MB.",
        "content": {
            kind: {"schema": {"type": "string", "format": "binary"}} for kind in _RAW_TYPES
        },
    }
}


def check_length(request: HttpRequest, most_bytes: int) -> None:
    if (_stated_length(request) or 0) > most_bytes:
        raise Refusal("too_large", f"The body is over the limit of {most_bytes >> 20} MB.")


def raw_message(request: HttpRequest) -> bytes:
    if request.content_type not in _RAW_TYPES:
        raise Refusal(
            "wrong_content_type",
            "Send the message itself as the body, with “Content-Type: message/rfc822”.",
        )
    length = _stated_length(request)
    if length is None:
        # Under WSGI, Django reads a chunked body as empty.
        raise Refusal("length_required", "Send the message with a Content-Length, not in chunks.")
    # Not `request.body`, which DATA_UPLOAD_MAX_MEMORY_SIZE limits.
    raw = request.read(length)
    if len(raw) < length:
        raise Refusal("incomplete_body", f"Only {len(raw)} of {length} bytes arrived.")
    return raw


def _stated_length(request: HttpRequest) -> int | None:
    try:
        return max(int(request.headers.get("Content-Length", "")), 0)
    except ValueError:
        return None
