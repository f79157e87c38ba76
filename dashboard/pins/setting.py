"""Setting and lifting baseline pins. Each change has the repository judged again, which refreshes its reports."""

from datetime import datetime

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from dashboard.bot.scheduling import request_publishing
from dashboard.findings.scheduling import reanalyse
from dashboard.models import Pin
from dashboard.models.pins import PinQuerySet
from ingest.errors import InputError
from ingest.models import Job, Repository, Role, Run, Stream, Work
from ingest.schema.records import as_instant, as_sha
from ingest.schema.validation import clean_text

SHORTEST_SHA = 4
_LISTED = 8


def pinnable(runs: QuerySet[Run], stream: Stream | None = None) -> QuerySet[Run]:
    """Those that measured something, in that job if one is given, and still have their measurements."""
    jobs = Job.objects.filter(run=OuterRef("pk"), thinned=False, item_seconds__isnull=False)
    return runs.filter(Exists(jobs.filter(job_name__stream=stream) if stream else jobs))


def find_run(repository: Repository, sha: str, stream: Stream | None = None) -> Run:
    """The commit's latest run. One on a branch comes before a pull request's or one started by hand."""
    sha = as_sha(sha.strip(), "SHA")
    runs = repository.runs.filter(sha=sha)
    if len(sha) >= SHORTEST_SHA and not runs.exists():
        runs = repository.runs.filter(sha__startswith=sha)
    if len(shas := sorted(set(runs.values_list("sha", flat=True)))) > 1:
        raise InputError(f"{sha} is the start of several commits: {', '.join(shas[:_LISTED])}.")
    usable = pinnable(runs, stream).order_by("started", "attempt")
    history = usable.filter(role=Role.HISTORY)
    if run := history.filter(branch=repository.default_branch).last() or history.last() or usable.last():
        return run
    if runs.filter(jobs__thinned=True).exists():
        raise InputError(f"retention has removed the measurements of {sha}. Pin a later commit.")
    hint = f" A short sha needs {SHORTEST_SHA} characters." if len(sha) < SHORTEST_SHA else ""
    raise InputError(f"{repository} has no measured run of {sha}{f' in {stream}' if stream else ''}.{hint}")


def find_stream(repository: Repository, name: str) -> Stream:
    """By its name, `WORKFLOW / NAME`, or the name of one of its shards."""
    streams = list(repository.streams.all())
    of_jobs = set(repository.job_names.filter(name=clean_text(name)).values_list("stream_id", flat=True))
    found = [stream for stream in streams if name in (stream.name, str(stream)) or stream.pk in of_jobs]
    if len(found) == 1:
        return found[0]
    choices = ", ".join(repr(str(stream)) for stream in (found or streams)[:_LISTED])
    raise InputError(f"{repository} has {'several jobs' if found else 'no job'} named {name!r}. Try one of: {choices}.")


def find_branch(repository: Repository, name: str) -> str:
    """A mistyped one would pin nothing, silently."""
    name = clean_text(name)
    used = repository.runs.filter(Q(branch=name) | Q(base_branch=name))
    if name in ("", repository.default_branch) or used.exists() or repository.pulls.filter(base_branch=name).exists():
        return name
    raise InputError(f"{repository} has no run on or into a branch named {name!r}.")


def as_expiry(value: object) -> datetime:
    if (expiry := as_instant(value, "expires")) <= timezone.now():
        raise InputError("A pin's expiry must be in the future.")
    return expiry


def set_pin(pin: Pin, by: str = "") -> list[Pin]:
    """Saves a new pin, in place of any other for the same branch and job. Returns those that it replaced."""
    pin.repository, pin.set_by, pin.note = pin.run.repository, by, clean_text(pin.note)
    with transaction.atomic():
        pin.repository.lock()
        rivals = Pin.objects.active().filter(repository=pin.repository, branch=pin.branch, stream=pin.stream)
        replaced = list(rivals)
        rivals.update(lifted_at=timezone.now(), lifted_by=by)
        pin.save()
        reanalyse(pin.repository)
    return replaced


def amend(pin: Pin) -> None:
    """Saves a new note or expiry. No figure changes, but comments quote the note."""
    pin.save(update_fields=["note", "expires_at"])
    request_publishing(pin.repository, pin.repository.comparisons.filter(pin=pin).values_list("pull", flat=True))


def lift(pins: PinQuerySet, by: str = "") -> int:
    return _end(pins.active(), lifted_at=timezone.now(), lifted_by=by)


def lift_expired(pins: PinQuerySet) -> int:
    return _end(pins.filter(lifted_at=None, expires_at__lte=timezone.now()), lifted_at=F("expires_at"))


def expire(work: Work) -> None:
    lift_expired(Pin.objects.all())


def _end(pins: PinQuerySet, **record: object) -> int:
    count = 0
    for repository in Repository.objects.filter(pk__in=pins.values("repository_id")):
        with transaction.atomic():
            repository.lock()
            count += pins.filter(repository=repository).update(**record)
            reanalyse(repository)
    return count
