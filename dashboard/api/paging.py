"""A list is a plain JSON array. Its `Link` and `X-Total-Count` headers tell of the rest."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from ninja import Field, Schema

PER_PAGE = 100
MAX_PER_PAGE = 1_000

Id = Annotated[int, Field(ge=0, le=2**63 - 1)]

T = TypeVar("T")


class Paging(Schema):
    page: int = Field(1, ge=1, le=10**9)
    per_page: int = Field(PER_PAGE, ge=1, le=MAX_PER_PAGE)

    def window(self, total: int, request: HttpRequest, response: HttpResponse) -> slice:
        """Sets the headers, and says which of `total` rows the page holds."""
        end = self.page * self.per_page
        response["X-Total-Count"] = total
        if end < total:
            query = request.GET.copy()
            query["page"] = str(self.page + 1)
            response["Link"] = f'<{absolute(request, request.path)}?{query.urlencode()}>; rel="next"'
        return slice(min(end - self.per_page, total), min(end, total))

    def of(self, rows: "QuerySet[Any, T] | Sequence[T]", request: HttpRequest, response: HttpResponse) -> list[T]:
        total = rows.count() if isinstance(rows, QuerySet) else len(rows)
        return list(rows[self.window(total, request, response)])


def absolute(request: HttpRequest, path: str) -> str:
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


def given(**filters: object) -> dict[str, object]:
    return {name: value for name, value in filters.items() if value not in (None, "")}
