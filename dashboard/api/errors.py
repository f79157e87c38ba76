"""Every error is `{"detail": "a sentence"}`."""

import logging

from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI, Schema
from ninja.errors import HttpError, ValidationError

from ingest.errors import InputError

RETRY_SECONDS = 30

logger = logging.getLogger(__name__)


class Problem(Schema):
    detail: str


READ_ERRORS = dict.fromkeys((401, 404, 422), Problem)


def problem(status: int, detail: str) -> HttpResponse:
    response = JsonResponse({"detail": detail}, status=status)
    if status == 401:
        response["WWW-Authenticate"] = "Bearer"
    if status in (429, 503):
        response["Retry-After"] = RETRY_SECONDS
    return response


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    return problem(404, "There is no such route. /api/v1/openapi.json lists them; none ends in a slash.")


def handle_errors(api: NinjaAPI) -> None:
    for kind in (HttpError, Http404, InputError, ValidationError, OperationalError, InterfaceError, OSError):
        api.add_exception_handler(kind, _answer)


def _answer(request: HttpRequest, error: object) -> HttpResponse:
    match error:
        case HttpError():
            return problem(error.status_code, error.message)
        case Http404():
            return problem(404, str(error))
        case InputError():
            return problem(422, str(error))
        case ValidationError():
            return problem(422, " ".join(f'"{fault["loc"][-1]}": {fault["msg"]}.' for fault in error.errors))
    logger.error("%s %r could not be served: %s", request.method, request.path, error)
    return problem(503, "The server's database or disk is not available. Try again.")
