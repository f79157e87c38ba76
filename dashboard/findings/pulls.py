"""Compares pull requests' latest runs of a stream with their bases, and keeps the drafts for weighing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from django.db.models import QuerySet

from dashboard.analysis.compare import compare, draft_comparison
from dashboard.analysis.model.context import Context
from dashboard.analysis.model.events import Remark
from dashboard.facts.conclusions import unit_costs
from dashboard.findings import storing
from dashboard.findings.bases import Base, BaseFinder
from dashboard.findings.drafts import StoredDraft
from dashboard.findings.pinned_runs import runs_for_pin
from dashboard.findings.pull_runs import PEER_PULLS, PullRuns
from dashboard.findings.scheduling import request_weighing
from dashboard.findings.sizing import SAMPLED_RUNS, tiling_of
from dashboard.findings.stand_ins import StandIns
from dashboard.findings.writing import writing
from dashboard.loading import HistoryReader, runs_of
from dashboard.models import Pin, PullComparison, Triage
from dashboard.signals import pulls_judged
from ingest.models import Job, Repository, Run, Stream

_DRAFTED = ["head_run", "base_branch", "parent_pull", "base_stream", "base_run", "exact_base", "pin", "pinned_run"]


@dataclass
class _Sides:
    """The runs that one comparison reads."""

    head: list[Run]
    base: Base
    base_runs: list[Run]  # the latest of the base's that still have their detail
    others: list[Run]  # of other pull requests
    stand_in: Stream | None
    pin: Pin | None
    pinned: list[Run]

    def all_runs(self) -> list[Run]:
        return [*self.base_runs, *self.head, *self.others]


class PullJudge:
    """Judges one stream's pull requests. Neighbours in age share most of their reading."""

    def __init__(self, stream: Stream, context: Context) -> None:
        self._stream, self._repository = stream, stream.repository
        self._context = replace(context, unit_costs=unit_costs(stream, stream.repository.default_branch).latest())
        self._bases = BaseFinder(stream.repository)
        self._reader = cache(lambda purpose, stand_in: HistoryReader(stream, stand_in and stand_in.pk))
        self._runs = cache(lambda stand_in: runs_of(stream, *filter(None, [stand_in])))
        self._governing = cache(Pin.objects.governing)
        self._accepted = set(stream.findings.filter(triage=Triage.ACCEPTED).values_list("pull", flat=True))
        self._stand_ins = StandIns(stream)
        self._limits: dict[tuple[int, ...], int] = {}

    def judge(self, numbers: Sequence[int], *, live: bool) -> None:
        runs = PullRuns(self._stream, numbers)
        heads = {number: head for number in numbers if (head := runs.attempts(number))}
        if self._stand_ins.has_own_history:
            self._bases.read_ahead(self._runs(self._stream.counterpart), [head[-1].base_sha for head in heads.values()])
        chosen = [sides for number, head in heads.items() if (sides := self._choose(head, runs.peers(number)))]
        for stand_in in {sides.stand_in for sides in chosen}:
            own = (sides for sides in chosen if sides.stand_in == stand_in)
            self._reader("base", stand_in).read_ahead(run for sides in own for run in sides.all_runs())
        rows = [self._draft(sides) for sides in chosen]
        with writing(self._stream):
            for number in (number for number in numbers if number not in heads):
                self._forget(number)
            self._keep(rows)
            request_weighing(self._repository, live=live)

    def _choose(self, head: list[Run], peers: list[Run]) -> _Sides | None:
        latest, stream = head[-1], self._stream
        stand_in = self._stand_ins.of(latest)
        base = self._bases.base_of(latest, self._runs(stand_in))
        if self._is_final(latest, base):
            return None
        limit = self._baseline_runs(stand_in or stream, base.runs[-SAMPLED_RUNS:])
        base_runs = self._with_detail(base.runs[-limit:])
        others = self._with_detail(peers[-min(limit // 5, PEER_PULLS) :]) if base_runs else []
        pin, pinned = self._pin(base, stand_in, self._runs(stand_in))
        return _Sides(head, base, base_runs, others, stand_in, pin if pinned else None, pinned[-limit:])

    def _baseline_runs(self, owner: Stream, latest: list[Run]) -> int:
        """How many to read: fewer of a larger job."""
        if (key := (owner.id, *(run.id for run in latest))) not in self._limits:
            self._limits[key] = tiling_of(owner, latest).baseline_runs
        return self._limits[key]

    def _draft(self, sides: _Sides) -> PullComparison:
        head, base_runs, stand_in, pinned = sides.head, sides.base_runs, sides.stand_in, sides.pinned
        history, other_pulls = self._reader("base", stand_in).histories(base_runs + head, sides.others)
        for point in other_pulls.points:
            point.accepted = point.pull in self._accepted
        draft = StoredDraft(draft_comparison(history, len(base_runs), self._context, other_pulls))
        del history, other_pulls
        if stand_in and base_runs:
            draft.own.comparison.notes.append(Remark("stand-in", {"job": str(stand_in)}))
        row = PullComparison(
            repository_id=self._repository.id,
            pull=head[-1].pull or 0,
            stream_id=self._stream.id,
            head_run_id=head[-1].id,
            base_branch=sides.base.branch,
            parent_pull=sides.base.parent_pull,
            base_stream_id=stand_in.id if stand_in else None,
            base_run_id=base_runs[-1].id if base_runs else None,
            exact_base=sides.base.exact,
            weighed=False,
        )
        if pinned:
            row.pin, row.pinned_run, row.base_run = sides.pin, pinned[-1], base_runs[-1] if base_runs else None
            found = compare(self._reader("pin", stand_in).history(pinned + head), len(pinned), self._context)
            # Only a base that comes after the pin can have done something since.
            draft.against_pin = found if base_runs and not row.pin_is_newer else replace(found, events=[])
        row.draft = draft.pack()
        return row

    def _keep(self, rows: list[PullComparison]) -> None:
        """A verdict stands until it is weighed again, unless it was of another run."""
        stored = self._stream.comparisons.filter(pull__in=[row.pull for row in rows])
        heads = {row.pull: row.head_run_id for row in rows}
        replaced = [pk for pk, pull, run in stored.values_list("pk", "pull", "head_run") if run != heads[pull]]
        stored.filter(pk__in=replaced).update(verdict="")
        PullComparison.objects.bulk_create(
            rows,
            update_conflicts=True,
            update_fields=[*_DRAFTED, "draft", "weighed"],
            unique_fields=["repository", "pull", "stream"],
        )

    def _pin(self, base: Base, stand_in: Stream | None, runs: QuerySet[Run]) -> tuple[Pin | None, list[Run]]:
        branch = base.runs[0].branch if base.parent_pull and base.runs else base.branch
        pins = [self._governing(stream, branch) for stream in filter(None, [self._stream, stand_in])]
        pin = max(filter(None, pins), key=lambda pin: bool(pin.stream_id), default=None)
        return pin, runs_for_pin(pin, runs) if pin else []

    def _is_final(self, head: Run, base: Base) -> bool:
        """A comparison outlives the detail that it was made from."""
        if not self._stream.frozen_before or not self._stream.comparisons.filter(head_run=head).exists():
            return False
        runs = [head, *base.runs[-1:]]
        return len(self._with_detail(runs)) < len(runs)

    def _with_detail(self, runs: list[Run]) -> list[Run]:
        if not self._stream.frozen_before:
            return runs
        thinned = Job.objects.filter(run__in=runs, job_name__stream=self._stream, thinned=True)
        gone = set(thinned.values_list("run_id", flat=True))
        return [run for run in runs if run.pk not in gone]

    def _forget(self, number: int) -> None:
        storing.claim([], [(row, storing.as_event(row)) for row in self._stream.findings.filter(pull=number)])
        if self._stream.comparisons.filter(pull=number).delete()[0]:
            self._repository.comparisons.filter(pull=number).update(weighed=False)
            pulls_judged.send(Repository, repository=self._repository, pulls=[number])
