from django.db import Error
from django.http import HttpRequest, HttpResponse

from compilewatch.database import is_migrated


def healthz(request: HttpRequest) -> HttpResponse:
    try:
        ready = is_migrated()
    except Error:
        ready = False
    text, status = ("ok", 200) if ready else ("the database is not ready", 503)
    return HttpResponse(f"{text}\n", "text/plain", status, headers={"Cache-Control": "no-store"})
