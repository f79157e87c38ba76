"""Keeps each finding's `event` up to date, and with it the triage that an event's findings share."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import F, Min, Q, QuerySet

from dashboard.findings import triage
from dashboard.findings.same_event import Onset, name_events
from dashboard.models import Finding
from ingest.models import Repository, Role


@dataclass(frozen=True)
class _Outline:
    """A finding without its items, which may be very many."""

    pk: int
    event: str
    tied: bool
    onset: Onset


def tie_findings(repository: Repository) -> None:
    """Looks again at what changed since the last time. The caller holds the repository's lock."""
    changed = Finding.objects.filter(repository=repository, tied=False)
    if not changed.exists():
        return
    triage.follow_new_types(changed)
    places = list(changed.values_list("branch", "pull", "type").distinct())
    commits = {branch: _commit_numbers(repository, branch) for branch in {branch for branch, _, _ in places}}
    for branch, pull, finding_type in places:
        alike = Finding.objects.filter(repository=repository, branch=branch, pull=pull, type=finding_type)
        outlines = _outlines(alike.filter(Q(withdrawn=False) | Q(tied=False)), commits[branch])
        left = {outline.event for outline in outlines if not outline.tied}
        for cluster in _clusters(outlines, finding_type):
            if any(outline.event in left for outline in cluster):
                _tie(repository, pull or branch, cluster)
    changed.update(tied=True)


def _commit_numbers(repository: Repository, branch: str) -> dict[str, int]:
    runs = repository.runs.filter(branch=branch, role=Role.HISTORY) if branch else repository.runs.none()
    commits = runs.values_list("sha").annotate(first=Min("position")).order_by("first", "sha")
    return {sha: number for number, (sha, _) in enumerate(commits)}


def _outlines(findings: QuerySet[Finding], commits: dict[str, int]) -> list[_Outline]:
    rows = findings.values_list("pk", "event", "tied", "first_run__sha", "previous_run__sha", "end_run__sha")
    return [_Outline(pk, event, tied, _onset(commits, *shas)) for pk, event, tied, *shas in rows]


def _onset(commits: dict[str, int], first: str, previous: str, end: str) -> Onset:
    if first not in commits:
        return Onset()
    # A nightly job may have run at the same commit the night before.
    return Onset(first, commits[first], min(commits.get(previous, -1), commits[first] - 1), commits.get(end, math.inf))


def _clusters(outlines: list[_Outline], finding_type: str) -> Iterator[list[_Outline]]:
    """Those that began near enough to bear on each other, so that a long history's items need not be read."""
    cluster: list[_Outline] = []
    reach = 0
    for outline in sorted(outlines, key=lambda each: each.onset.earliest(finding_type)):
        if cluster and outline.onset.earliest(finding_type) > reach:
            yield cluster
            cluster = []
        cluster.append(outline)
        reach = max(reach, outline.onset.first)
    yield cluster


def _tie(repository: Repository, place: object, cluster: list[_Outline]) -> None:
    onsets = {outline.pk: outline.onset for outline in cluster}
    found = list(repository.findings.filter(pk__in=onsets, withdrawn=False).annotate(workflow=F("stream__workflow")))
    keys = name_events(place, [vars(finding) for finding in found], [onsets[finding.pk] for finding in found])
    events = defaultdict(list)
    for finding, key in zip(found, keys, strict=True):
        events[key].append(finding)
        if finding.event != key:
            finding.event = key
            finding.save(update_fields=["event"])
    for findings in events.values():
        triage.follow(repository, findings)
