from datetime import datetime

from django.http import HttpResponse
from ninja import Field, Query, Router, Schema

from dashboard import models
from dashboard.api.access import Request
from dashboard.api.errors import READ_ERRORS
from dashboard.api.paging import Paging
from ingest.schema.results import Json

router = Router(tags=["baselines"])


class Pin(Schema):
    id: int
    active: bool = Field(description="Neither lifted nor expired.")
    sha: str
    run_id: int
    branch: str | None = Field(description="Null for every branch.")
    stream_id: int | None = Field(description="Null for every job.")
    note: str
    set_at: datetime
    expires_at: datetime | None
    lifted_at: datetime | None


class PinQuery(Paging):
    active: bool | None = None


@router.get("/repos/{owner}/{repo}/pins", response={200: list[Pin], **READ_ERRORS})
def list_pins(request: Request, response: HttpResponse, owner: str, repo: str, query: Query[PinQuery]) -> list[Json]:
    """Baseline pins, newest first."""
    pins = models.Pin.objects.filter(repository=request.auth.reading(owner, repo))
    if query.active is not None:
        pins = pins.active() if query.active else pins.exclude(pk__in=pins.active())
    plain = ("id", "run_id", "stream_id", "note", "set_at", "expires_at", "lifted_at")
    return [
        {name: getattr(pin, name) for name in plain}
        | {"active": pin.in_force, "sha": pin.run.sha, "branch": pin.branch or None}
        for pin in query.of(pins.select_related("run").order_by("-pk"), request, response)
    ]
