from typing import Literal

from ninja import Field, Router, Schema

from dashboard.api.access import Request
from dashboard.api.errors import READ_ERRORS
from dashboard.audience import shown_savings
from dashboard.savings.listing import list_savings
from dashboard.savings.table import KINDS
from ingest.schema.results import Json

router = Router(tags=["savings"])

State = Literal["open", "taken", "dismissed"]
_KIND_NAMES = tuple(KINDS)
Kind = Literal[_KIND_NAMES]  # type: ignore[valid-type]


class ShardOption(Schema):
    shards: int
    wall_seconds: float = Field(description="Of the slowest shard.")
    extra_runner_seconds: float = Field(description="Per run.")


class Term(Schema):
    """Terms are worked out from the first to the last, starting at 0."""

    sign: Literal["+", "−", "×", "÷", "≤"] = Field(description="≤ takes the lesser.")
    value: float
    measure: Literal["seconds", "share", "count"]
    words: str
    span: list[float] | None = Field(description="The least and the most, where the value is assumed.")


class Saving(Schema):
    """One change that would make CI faster."""

    id: int
    kind: Kind
    state: State
    workflow: str | None
    job: str | None
    title: str
    evidence: str
    advice: str
    lines: str = Field(description="To paste. Empty where no lines would fit every project.")
    patch: str = Field(description="To the workflow's file, for `git apply`. Empty where none can be made.")
    basis: Literal["measured", "estimated", "at-most"]
    seconds: float = Field(description="Off each run of the job; for a queue, off each job's wait.")
    seconds_range: list[float] | None = Field(description="The least and the most, where something is assumed.")
    sums: dict[str, list[Term]] = Field(description="`run` gives `seconds`; `waiting` and `runner` give a week's.")
    waiting_seconds: float = Field(description="Off the wait for green, per commit.")
    weekly_waiting_seconds: float
    weekly_runner_seconds: float = Field(description="Negative where the change takes more runner time.")
    weekly_money: float | None = Field(description="Null unless its runners have a price, and for strangers.")
    currency: str | None
    options: list[ShardOption]
    finding: int | None
    promised_seconds: float = Field(description="`seconds`, as it last stood before the change.")
    saved_seconds: float | None = Field(description="What it really saved, once taken and measured.")
    saved_runs: int
    promised_from: float = Field(description="The seconds of a run before the change.")
    after_seconds: float | None = Field(description="The same since, once measured.")
    taken_sha: str | None = Field(description="The first commit that showed the change.")
    url: str = Field(description="The path of its page.")


@router.get("/repos/{owner}/{repo}/savings", response={200: list[Saving], **READ_ERRORS})
def get_savings(request: Request, owner: str, repo: str, state: State | None = None) -> list[Json]:
    """What `compilewatch savings --json` prints: the open savings, best first, and then those that were taken."""
    repository = request.auth.reading(owner, repo)
    rows = list_savings(repository, [state] if state else ["open", "taken"])
    return [row.to_json() for row in shown_savings(rows)]
