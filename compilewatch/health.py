from django.db import Error, transaction
from django.http import HttpRequest, HttpResponse

from compilewatch.database import is_migrated
from compilewatch.web.availability import unavailable


def healthz(request: HttpRequest) -> HttpResponse:
    try:
        with transaction.atomic():  # on SQLite this takes the write lock, without which nothing can be accepted
            ready = is_migrated()
    except Error:
        ready = False
    if not ready:
        return unavailable("the database is not ready")
    return HttpResponse("ok\n", "text/plain", headers={"Cache-Control": "no-store"})
