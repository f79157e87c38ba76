"""Brings the stored savings up to date: first each job that changed, then the repository's prices."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from statistics import fmean
from types import ModuleType

from django.db import transaction

from dashboard.facts.cost import paying_runs
from dashboard.facts.includes import has_unrecorded_traces
from dashboard.facts.period import Period, read_period
from dashboard.findings.writing import writing
from dashboard.models import Preferences, Progress, Saving, WaitSurvey
from dashboard.savings import waiting
from dashboard.savings.edits import patch_of
from dashboard.savings.leads import Lead, PeriodLead
from dashboard.savings.overlap import allow_for_overlap
from dashboard.savings.pricing import PRICED_FIELDS, price_in_job, price_in_period
from dashboard.savings.recent import RecentRuns
from dashboard.savings.scheduling import request_pricing
from dashboard.savings.table import KINDS, finders
from ingest.models import Repository, Run, Stream, Work

LINKED_RUNS = 10
SEARCHED_WINDOWS = 20
SETTLED_RUNS = 8  # after this many, what it really saved stands: later changes have other causes

_DISMISSAL = {"dismissed_at", "dismissed_by", "dismissal_note"}


def find(work: Work) -> None:
    with suppress(Stream.DoesNotExist):  # It was merged into another, which has its savings now.
        stream = Stream.objects.select_related("repository").get(pk=int(work.key))
        changed = list(_in_job(RecentRuns(stream)))
        with writing(stream):
            _store(changed)
            request_pricing(stream.repository)


def price(work: Work) -> None:
    repository = work.repository
    assert repository
    period = read_period(repository)
    changed = list(_in_period(period)) if period.jobs else []
    in_jobs = repository.savings.filter(progress=Progress.OPEN, kind__in=finders(of_job=True), sums__has_key="run")
    for saving in in_jobs if period.jobs else []:
        price_in_job(saving, period)
    survey = _survey(period)
    with transaction.atomic():
        repository.lock()
        streams = {None, *repository.streams.values_list("pk", flat=True)}
        _store([saving for saving in changed if saving.stream_id in streams])
        Saving.objects.bulk_update(in_jobs, PRICED_FIELDS)
        WaitSurvey.objects.update_or_create(repository=repository, defaults=survey)


def _in_job(job: RecentRuns) -> Iterator[Saving]:
    if not job.detailed:
        return
    known = {(row.kind, row.subject): row for row in job.stream.savings.select_related("finding__end_run")}
    modules, latest = finders(of_job=True), job.runs[-1].run.started
    for kind, module in modules.items():
        for lead in (allow_for_overlap(job, found) for found in module.find(job)):
            if lead.seconds >= max(KINDS[kind].least_seconds, KINDS[kind].least_share * lead.before):
                saving = known.pop((kind, lead.subject), None) or Saving(repository=job.repository, stream=job.stream)
                saving.patch = patch_of(job.workflow, job.runs[-1].jobs[0].name, lead.edit) if lead.edit else ""
                runs = [(run.run.pk, run.run.sha) for run in lead.runs or job.runs]
                yield _promised(_opened(saving, kind, lead, runs[::-1]), lead, latest)
    for saving in known.values():
        if saving.kind in modules and saving.saved_runs < SETTLED_RUNS:
            after = modules[saving.kind].since_taken(job, saving)
            if after and not saving.taken_run_id:
                saving.taken_run = _first_mended(job, saving, modules[saving.kind], len(after))
            yield _closed(saving, after, job.thresholds.min_runs)


def _first_mended(job: RecentRuns, saving: Saving, module: ModuleType, count: int) -> Run:
    """The job's last `count` runs show the change. If many runs arrived at once, earlier ones may too."""
    for _ in range(SEARCHED_WINDOWS):
        earlier = RecentRuns(job.stream, until=job.runs[len(job.runs) // 2].run.position)
        if count < len(job.runs) or not earlier.detailed or not (after := module.since_taken(earlier, saving)):
            break
        job, count = earlier, len(after)
    return job.runs[-count].run


def _in_period(period: Period) -> Iterator[Saving]:
    repository, modules = period.repository, finders(of_job=False)
    known = {(row.kind, row.stream_id, row.subject): row for row in repository.savings.filter(kind__in=modules)}
    for kind, module in modules.items():
        for lead in module.find(period):
            saving = known.pop((kind, lead.stream_id, lead.subject), None)
            yield _reopened(saving or Saving(repository=repository, stream_id=lead.stream_id), kind, lead, period)
    for saving in known.values():
        if saving.saved_runs < SETTLED_RUNS:
            yield _closed(saving, modules[saving.kind].since_taken(period, saving), _min_runs(repository))


def _reopened(saving: Saving, kind: str, lead: PeriodLead, period: Period) -> Saving:
    """After a fix the estimate fades as clean runs fill the period. The promise must not fade with it."""
    worst = sorted((job for job in period.jobs if job.id in lead.cuts), key=lambda job: -sum(lead.cuts[job.id]))
    saving.patch = lead.patch
    price_in_period(_opened(saving, kind, lead, ((job.run, job.sha) for job in worst)), lead, period)
    fading = saving.pk and lead.last_seen <= saving.promised_at < period.until
    return saving if fading else _promised(saving, lead, period.until)


def _opened(saving: Saving, kind: str, lead: Lead, runs: Iterable[tuple[int, str]]) -> Saving:
    for name in ("title", "evidence", "advice", "lines", "basis", "seconds", "subject", "finding", "facts", "since"):
        setattr(saving, name, getattr(lead, name))
    saving.sums = {name: total.to_json() for name, total in (("run", lead.sum), ("runner", lead.runner_sum)) if total}
    saving.sums["runs"], saving.taken_run = list(dict.fromkeys(runs))[:LINKED_RUNS], None
    saving.kind, saving.progress, saving.saved_seconds, saving.saved_runs = kind, Progress.OPEN, None, 0
    return saving


def _promised(saving: Saving, lead: Lead, latest: datetime) -> Saving:
    saving.promised_seconds, saving.promised_from, saving.promised_at = lead.seconds, lead.before, latest
    return saving


def _closed(saving: Saving, after: Sequence[float], min_runs: int) -> Saving:
    saving.progress, saving.saved_runs = Progress.TAKEN if after else Progress.LAPSED, len(after)
    saving.saved_seconds = saving.promised_from - fmean(after) if len(after) >= min_runs else None
    return saving


def _min_runs(repository: Repository) -> int:
    return Preferences.of(repository).thresholds().min_runs


def _store(savings: list[Saving]) -> None:
    """Someone may have dismissed one meanwhile."""
    columns = [spec.name for spec in Saving._meta.fields if spec.name not in {"id", "stream", *_DISMISSAL}]
    Saving.objects.bulk_update([saving for saving in savings if saving.pk], columns)
    Saving.objects.bulk_create([saving for saving in savings if not saving.pk])


def _survey(period: Period) -> dict[str, object]:
    return {
        "since": period.since if period.jobs else None,
        "until": period.until if period.jobs else None,
        "waits": waiting.times_to_green(period),
        "last_jobs": waiting.last_jobs(period),
        "unrecorded": has_unrecorded_traces(paying_runs(period.repository)),
    }
