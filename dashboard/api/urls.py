from typing import Any

from django.urls import path, re_path
from ninja import NinjaAPI

from dashboard.api import findings, jobs, pins, reports, repositories, runs, savings, series, uploads
from dashboard.api.access import RepositoryToken
from dashboard.api.errors import handle_errors, no_such_route


class Api(NinjaAPI):
    def get_openapi_schema(self, **options: Any) -> Any:
        """django-ninja has no way to say that a token is optional."""
        schema = super().get_openapi_schema(**options)
        for operations in schema["paths"].values():
            for operation in operations.values():
                if "uploads" not in operation["tags"]:
                    operation["security"] = [*operation["security"], {}]
        return schema


api = Api(
    title="compilewatch",
    version="1",
    description=(
        "Times are seconds, and what was not measured is null. A list is a JSON array; "
        "its `Link` header gives the next page, and `X-Total-Count` the number of rows."
    ),
    auth=RepositoryToken(),
    docs_url=None,
    urls_namespace="api",
)
handle_errors(api)
for subject in (repositories, runs, jobs, uploads, series, findings, savings, reports, pins):
    api.add_router("", subject.router)

urlpatterns = [path("", api.urls), re_path("", no_such_route)]
