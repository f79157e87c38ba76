"""What the migrations make of rows that a release stored."""

from importlib import import_module

from django.apps import apps
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.auth.models import Group

from dashboard.models import Finding
from ingest.models import Repository
from tests.support.builders import job, load


def test_only_what_no_one_restricted_follows_github(admin_user):
    for number, name in enumerate(("untouched", "saved", "granted", "uploaded")):
        Repository.objects.create(name=f"acme/{name}", github_id=number + 1, hidden_by_sync=True)
    LogEntry.objects.log_actions(admin_user.pk, Repository.objects.filter(name="acme/saved"), CHANGE)
    Repository.objects.get(name="acme/granted").groups.add(Group.objects.create(name="team"))
    load([job(0, repo="acme/uploaded")], private=True)
    import_module("ingest.migrations.0009_installations").keep_what_was_saved(apps, None)
    import_module("ingest.migrations.0010_github_app").follow_github(apps, None)
    assert Repository.objects.get(hidden_by_sync=False).name == "acme/saved"
    assert Repository.objects.get(github_readers=True).name == "acme/untouched"


def test_a_failures_summary_loses_its_message(db):
    run = (repository := load([job(0)])).runs.get()
    told = {"type": "failure", "summary": "a::b failed: OSError: no", "items": [{"note": "OSError: no"}]}
    Finding.objects.create(repository=repository, stream=repository.streams.get(), first_run=run, **told)
    import_module("dashboard.migrations.0012_summaries_without_messages").drop_messages(apps, None)
    assert Finding.objects.get().summary == "a::b failed."
