from django.urls import path, re_path
from ninja import NinjaAPI

from dashboard.api import findings, jobs, pins, reports, repositories, runs, series, uploads
from dashboard.api.access import RepositoryToken
from dashboard.api.errors import handle_errors, no_such_route

api = NinjaAPI(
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
for subject in (repositories, runs, jobs, uploads, series, findings, reports, pins):
    api.add_router("", subject.router)

urlpatterns = [path("", api.urls), re_path("", no_such_route)]
