"""Choosing a run to pin, and the form that pins it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django import forms
from django.db.models import Prefetch, QuerySet

from dashboard.facts.conclusions import cache_outcome
from dashboard.models import Pin
from dashboard.pins import setting
from dashboard.pins.warnings import has_failed, warnings_for
from dashboard.queries.shared.choices import with_messages
from dashboard.units import duration
from ingest.errors import InputError
from ingest.models import Job, Repository, Role, Run, Stream


@dataclass
class RunChoice:
    run: Run
    duration: str
    cache: str
    failed: bool


def with_jobs(runs: QuerySet[Run]) -> QuerySet[Run]:
    return runs.prefetch_related(Prefetch("jobs", Job.objects.defer("counts").select_related("concluded")))


def describe(repository: Repository, runs: list[Run]) -> list[RunChoice]:
    return [_candidate(run, list(run.jobs.all())) for run in with_messages(repository, runs)]


def _candidate(run: Run, jobs: list[Job]) -> RunChoice:
    wall = (max(job.ended for job in jobs) - run.started).total_seconds()
    seconds = wall if any(job.seconds for job in jobs) else sum(job.item_seconds or 0 for job in jobs)
    return RunChoice(run, duration(seconds), cache_outcome(jobs) or "no cache data", any(map(has_failed, jobs)))


class PinForm(forms.ModelForm):  # type: ignore[type-arg]
    """Once a pin is set, only its note and expiry change."""

    class Meta:
        model = Pin
        fields = ("note", "expires_at")
        widgets = {"note": forms.Textarea({"rows": 2})}
        help_texts = {"note": "Why this run. Pull requests' comments show it.", "expires_at": "Empty for never."}

    def clean_expires_at(self) -> datetime | None:
        try:
            return self.cleaned_data["expires_at"] and setting.as_expiry(self.cleaned_data["expires_at"])
        except InputError as error:
            raise forms.ValidationError(str(error)) from None


class NewPinForm(PinForm):
    """The admin makes a subclass with `run` set, from the address or from the list."""

    run: Run

    branch = forms.ChoiceField(required=False, help_text="It also governs the pull requests into that branch.")
    stream = forms.ModelChoiceField(
        Stream.objects.none(), required=False, label="Job", empty_label="Every job", help_text="The narrowest pin wins."
    )
    confirmed = forms.BooleanField(required=False, label="Pin it despite the warnings")

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        repository = self.instance.repository = self.run.repository
        self.instance.run = self.run
        built = repository.runs.filter(role=Role.HISTORY).values_list("branch", flat=True).distinct()
        branches = sorted({*built, repository.default_branch}, key=lambda name: (name != self.run.branch, name))
        self.fields["branch"].choices = [("", "Every branch"), *((name, name) for name in branches)]  # type: ignore[attr-defined]
        measured = self.run.jobs.filter(item_seconds__isnull=False).values("job_name__stream_id")
        self.fields["stream"].queryset = repository.streams.filter(pk__in=measured)  # type: ignore[attr-defined]

    def clean_confirmed(self) -> bool:
        if not self.cleaned_data["confirmed"] and warnings_for(self.run, self.cleaned_data.get("stream")):
            raise forms.ValidationError("Tick this to pin the run anyway, or choose another.")
        return True
