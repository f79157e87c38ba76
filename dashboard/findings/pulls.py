"""Compares a pull request's latest run of a stream with its base, and keeps the result."""

from dataclasses import replace

from django.db.models import QuerySet

from dashboard.analysis.compare import compare
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Comparison, Event
from dashboard.analysis.pinned import against_pin
from dashboard.findings import storing
from dashboard.findings.bases import Base, BaseFinder, runs_like
from dashboard.findings.pinned_runs import runs_for_pin
from dashboard.findings.sizing import SAMPLED_RUNS, tiling_of
from dashboard.findings.stand_ins import stand_in_for
from dashboard.findings.writing import writing
from dashboard.loading import HistoryReader, runs_of
from dashboard.models import Finding, Pin
from dashboard.signals import pull_judged
from ingest.models import Job, Repository, Role, Run, Stream
from ingest.schema.results import Json

REPORTED_ITEMS = 200  # of each finding; its row has them all


class PullJudge:
    """Judges one stream's pull requests. Those that are judged in order of age share most of their reading."""

    def __init__(self, stream: Stream, context: Context) -> None:
        self._stream, self._context, self._repository = stream, context, stream.repository
        self._bases = BaseFinder(stream.repository)
        self._readers: dict[tuple[str, int | None], HistoryReader] = {}

    def judge(self, number: int) -> None:
        latest = runs_of(self._stream).filter(role=Role.PULL, pull=number).last()
        if latest is None:
            self._forget(number)
            return
        stand_in = stand_in_for(self._stream, latest)
        runs = runs_of(self._stream, *filter(None, [stand_in]))
        head, base = runs_like(latest, runs_of(self._stream)), self._bases.base_of(latest, runs)
        if self._is_final(number, [latest, *base.runs[-1:]]):
            return
        limit = tiling_of(stand_in or self._stream, base.runs[-SAMPLED_RUNS:]).baseline_runs
        base.runs = self._with_detail(base.runs[-limit:])
        comparison = self._compare("base", stand_in, base.runs, head)
        if stand_in and base.runs:
            comparison.notes.append(f"It is compared with the job {stand_in}.")
        pin, pinned = self._pin(base, stand_in, runs)
        if pinned:
            to_pin = self._compare("pin", stand_in, pinned[-limit:], head)
            comparison = against_pin(comparison, to_pin if base.runs else replace(to_pin, events=[]))
        where = {"head_run": latest, "base_branch": base.branch, "parent_pull": base.parent_pull}
        where |= {"base_stream": stand_in, "base_run": base.runs[-1] if base.runs else None, "exact_base": base.exact}
        where |= {"pin": pin if pinned else None, "pinned_run": pinned[-1] if pinned else None}
        with writing(self._stream):
            findings = self._keep_findings(number, comparison.events, latest, base)
            fields = where | _figures(comparison) | {"findings": findings}
            self._stream.comparisons.update_or_create(defaults=fields, repository=self._repository, pull=number)
            pull_judged.send(Repository, repository=self._repository, pull=number)

    def _compare(self, purpose: str, stand_in: Stream | None, base: list[Run], head: list[Run]) -> Comparison:
        other = stand_in.pk if stand_in else None
        reader = self._readers.setdefault((purpose, other), HistoryReader(self._stream, other))
        return compare(reader.history(base + head), len(base), self._context)

    def _pin(self, base: Base, stand_in: Stream | None, runs: QuerySet[Run]) -> tuple[Pin | None, list[Run]]:
        branch = base.runs[0].branch if base.parent_pull and base.runs else base.branch
        pins = [Pin.objects.governing(stream, branch) for stream in filter(None, [self._stream, stand_in])]
        pin = max(filter(None, pins), key=lambda pin: bool(pin.stream_id), default=None)
        return pin, runs_for_pin(pin, runs) if pin else []

    def _is_final(self, number: int, runs: list[Run]) -> bool:
        """A comparison outlives the detail that it was made from."""
        if (
            not self._stream.frozen_before
            or not self._stream.comparisons.filter(pull=number, head_run=runs[0]).exists()
        ):
            return False
        return len(self._with_detail(runs)) < len(runs)

    def _with_detail(self, runs: list[Run]) -> list[Run]:
        if not self._stream.frozen_before:
            return runs
        thinned = Job.objects.filter(run__in=runs, job_name__stream=self._stream, thinned=True)
        gone = set(thinned.values_list("run_id", flat=True))
        return [run for run in runs if run.pk not in gone]

    def _stored(self, number: int) -> list[tuple[Finding, Event]]:
        return [(row, storing.as_event(row)) for row in self._stream.findings.filter(pull=number).order_by("pk")]

    def _keep_findings(self, number: int, events: list[Event], head: Run, base: Base) -> list[Json]:
        """What the base branch already had is in the report, but is no finding of the pull request."""
        own = [replace(event, first=0, end=None) for event in events if not event.inherited]
        inherited = [event for event in events if event.inherited]
        place: Json = {"repository_id": self._repository.pk, "stream_id": self._stream.pk, "pull": number}
        place |= {"first_run_id": head.pk, "previous_run_id": base.runs[-1].pk if base.runs else None}
        place["over"] = self._repository.pulls.filter(number=number, open=False).exists()
        claimed = zip(own, storing.claim(own, self._stored(number)), strict=True)
        rows = [storing.keep(old, **place, **storing.content_of(event)) for event, old in claimed]
        rows += [Finding(**place, **storing.content_of(event)) for event in inherited]
        for row in rows:
            row.first_run = head
        return [row.to_json() | {"inherited": row.pk is None, "items": row.items[:REPORTED_ITEMS]} for row in rows]

    def _forget(self, number: int) -> None:
        with writing(self._stream):
            storing.claim([], self._stored(number))
            if self._stream.comparisons.filter(pull=number).delete()[0]:
                pull_judged.send(Repository, repository=self._repository, pull=number)


def _figures(comparison: Comparison) -> Json:
    return {
        "verdict": comparison.verdict,
        "before": storing.rounded(comparison.before),
        "after": storing.rounded(comparison.after),
        "breakdown": {part: storing.rounded(seconds) for part, seconds in comparison.breakdown.items()},
        "deltas": [storing.item_json(item) for item in comparison.deltas],
        "notes": comparison.notes,
    }
