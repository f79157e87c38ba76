from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from compilewatch import config
from dashboard import retention
from dashboard.findings.scheduling import reanalyse
from dashboard.models import Pin, PullComparison
from ingest.errors import InputError
from ingest.models import Block, Job, Upload, Work
from ingest.schema.history_file import export_history
from ingest.work import settle, work_off
from tests.support.builders import REPO, TESTS, job, load, pull_job, sha, slowed

pytestmark = pytest.mark.django_db

MONDAY = datetime(2021, 1, 4, 12, tzinfo=UTC)
RUNS, LATEST, LEADING = 40, 10, 4
WEEKLY = set(range(0, RUNS, 7))
WINDOW = set(range(RUNS - LATEST, RUNS))


@pytest.fixture(autouse=True)
def asked_for(settings):
    settings.RETENTION_DAYS = 180


@pytest.fixture
def short_windows(monkeypatch):
    """So that few runs show each rule. One test has the real sizes."""
    for name, value in {"LATEST_RUNS": LATEST, "PINNED_RUNS": LEADING, "BASE_RUNS": LEADING}.items():
        monkeypatch.setattr(retention, name, value)


def on_day(day):
    return (MONDAY + timedelta(days=day)).isoformat()


def daily(days=range(RUNS), seconds=TESTS, **more):
    return [job(day, seconds, started=on_day(day), **more) for day in days]


def load_long_ago(jobs):
    repository = load(jobs)
    Job.objects.update(stored_at=MONDAY)
    return repository


def with_detail(**where):
    """The days whose jobs still have their measurements."""
    jobs = Job.objects.filter(**{"run__pull": None} | where)
    assert not Block.objects.filter(job__in=jobs, job__thinned=True).exists()
    return {(job.started - MONDAY).days for job in jobs.filter(blocks__isnull=False)}


def test_it_keeps_the_latest_window_a_run_a_week_and_every_total(short_windows, command):
    load_long_ago(daily())
    totals = list(Job.objects.order_by("pk").values_list("seconds", "item_seconds", "counts"))
    spare = RUNS - len(WEEKLY | WINDOW)
    assert command("prune", "--dry-run") == f"{REPO}: would thin {spare} jobs\n"
    assert len(with_detail()) == RUNS
    assert command("prune") == f"{REPO}: thinned {spare} jobs\n"
    assert with_detail() == WEEKLY | WINDOW
    assert list(Job.objects.order_by("pk").values_list("seconds", "item_seconds", "counts")) == totals
    assert command("prune") == ""


def test_an_old_history_that_was_just_loaded_gets_its_full_time(short_windows, command):
    load(daily())
    Job.objects.update(stored_at=timezone.now() - timedelta(days=179))
    assert command("prune") == ""
    command("prune", "--days", 178)
    assert with_detail() == WEEKLY | WINDOW


def test_loading_a_thinned_job_again_brings_its_detail_back_for_the_full_time(short_windows, command):
    load_long_ago(daily())
    command("prune")
    load(daily([3]))
    command("prune")
    assert with_detail() == WEEKLY | WINDOW | {3}


def test_it_thins_nothing_by_default_or_in_another_repository(short_windows, command, settings):
    load_long_ago(daily() + daily([0], repo="acme/other"))
    assert command("prune", "acme/other") == ""
    with pytest.raises(InputError, match="1 or more"):
        command("prune", "--days", 0)
    settings.RETENTION_DAYS = config.RETENTION_DAYS.number(least=0)
    assert command("prune") == ""
    assert len(with_detail()) == RUNS


def test_the_weekly_run_is_one_that_finished_and_keeps_all_its_shards(short_windows, command):
    shards = [record for part in (1, 2) for record in daily(name=f"test (shard {part}/2)")]
    shards[7]["conclusion"] = "cancelled"
    repository = load_long_ago(shards)
    assert repository.streams.get().sharded
    command("prune")
    assert with_detail(job_name__shard=1) == with_detail(job_name__shard=2) == WEEKLY - {7} | {8} | WINDOW


def test_a_pin_keeps_its_commit_and_what_led_to_it_until_it_is_lifted(short_windows, command):
    repository = load_long_ago(daily() + daily(name="lint", workflow="Lint"))
    pin = Pin.objects.create(repository=repository, run=repository.runs.get(sha=sha(19), workflow="CI"))
    command("prune")
    for name in ("test", "lint"):
        assert with_detail(job_name__name=name) == WEEKLY | WINDOW | {16, 17, 18, 19}
    Pin.objects.filter(pk=pin.pk).update(lifted_at=timezone.now())
    command("prune")
    assert with_detail() == WEEKLY | WINDOW


def test_an_open_pull_request_keeps_its_runs_and_base_and_a_closed_one_its_report(short_windows, command):
    pulls = [pull_job(number, base, started=on_day(base + 0.1)) for number, base in ((1, 12), (2, 19), (3, 26))]
    repository = load_long_ago(daily() + pulls)
    repository.pulls.create(number=1, open=False)
    repository.pulls.create(number=2, open=True)
    comparisons = (
        PullComparison.objects.exclude(pull=2).order_by("pull").values_list("pull", "verdict", "base_run", "before")
    )
    before = list(comparisons.all())
    command("prune")
    assert with_detail() == WEEKLY | WINDOW | {16, 17, 18, 19}
    assert [bool(with_detail(run__pull=number)) for number in (1, 2, 3)] == [False, True, False]
    reanalyse(repository)
    settle(repository)
    assert list(comparisons.all()) == before


def test_a_busy_branch_does_not_use_up_a_quiet_default_branchs_window(short_windows, command):
    load_long_ago(daily(range(8)) + daily(range(8, RUNS), branch="topic"))
    command("prune")
    assert with_detail(run__branch="main") == set(range(8))


def test_a_slow_branch_that_is_in_use_keeps_its_detail_and_is_still_judged(short_windows, command):
    def release(index, seconds=TESTS, **more):
        return job(100 + index, seconds, branch="release", **more)

    repository = load_long_ago(daily() + [release(day, started=on_day(day)) for day in range(8)] + [release(8)])
    assert command("prune")
    load([release(index, slowed(2, 3)) for index in range(9, 14)])
    assert with_detail(run__branch="release") >= set(range(8))
    assert repository.findings.get().first_run.sha == sha(109)


def test_it_waits_for_analysis_of_old_runs(short_windows, command):
    repository = load_long_ago(daily())
    reanalyse(repository)
    assert command("prune") == ""
    settle(repository)
    assert command("prune")


def test_findings_keep_their_ids_and_evidence_through_thinning_and_a_new_analysis(command):
    repository = load_long_ago(daily(range(25)) + daily(range(25, 250), slowed(2, 3)))
    findings = command("findings", REPO, "--json")
    assert [(finding["type"], finding["sha"]) for finding in findings] == [("regression", sha(25))]
    command("prune")
    assert with_detail() == {*range(0, 50, 7), 24, 25, *range(50, 250)}
    reanalyse(repository)
    settle(repository)
    assert command("findings", REPO, "--json") == findings
    assert len(list(export_history(repository))) == 250


def test_a_worker_does_it_daily_in_batches(short_windows, monkeypatch):
    monkeypatch.setattr(retention, "BATCH_JOBS", 7)
    repository = load_long_ago(daily())
    for finished in (None, MONDAY, timezone.now()):
        repository.uploads.create(options={}, size_bytes=1, received_at=MONDAY, finished_at=finished)
    work_off()
    assert with_detail() == WEEKLY | WINDOW
    assert Upload.objects.count() == 2
    assert not Upload.objects.filter(finished_at=MONDAY).exists()
    assert Work.objects.get(kind="prune").not_before > timezone.now() + timedelta(hours=23)
    assert not Work.objects.filter(kind="thin").exists()
