import pytest
from django.core.management import CommandError

from dashboard.models import Finding
from ingest.schema.records import as_job_record
from ingest.store import Origin, store_job
from tests.dashboard.bot.scenes import BASE, SLOWER, main_history
from tests.dashboard.views.histories import cached
from tests.support.builders import REPO, job, load, pull_job, triage


@pytest.fixture
def fails(command):
    def run(*gate):
        try:
            command("report", REPO, "--pull", 1, *gate)
        except SystemExit as stop:
            return stop.code == 1
        return False

    return run


def failing(fails):
    return [name for name in ("regression", "inconclusive", "cache-miss", "graph-breaks") if fails("--fail-on", name)]


def test_a_regression_fails_any_list_that_names_it(fails):
    load([*main_history(), pull_job(1, BASE, SLOWER)])
    assert failing(fails) == ["regression"]
    assert fails("--fail-on", "cache-miss, regression")
    assert fails("--fail-on", "regression", "--fail-on", "cache-miss")


def test_no_baseline_is_inconclusive(fails):
    load([job(0, name="other"), pull_job(1, 0, name="new", seconds={"test_new": 5})])
    assert failing(fails) == ["inconclusive"]


def test_a_lost_cache_fails_until_it_is_accepted(fails):
    cold = cached(10, cold=True)
    load(
        [*map(cached, range(10)), pull_job(1, 9) | {name: cold[name] for name in ("measurements", "caches", "seconds")}]
    )
    assert fails("--fail-on", "cache-miss")
    triage(Finding.objects.get(pull=1), "accepted")
    assert not fails("--fail-on", "cache-miss")


def test_graph_breaks_are_a_regression_too(fails):
    records = [*main_history(), pull_job(1, BASE)]
    for record in records:
        record["measurements"][0]["graph_breaks"] = 2 if "pull" in record else 0
    load(records)
    assert failing(fails) == ["regression", "graph-breaks"]


def test_a_budget_holds_for_the_jobs_that_it_names(fails, capsys):
    load([*main_history(name="test [gpu]"), pull_job(1, BASE, name="test [gpu]")])  # about 6m 40s
    budgets = ["6m", "7m", "0.1h", "test [gpu]=5m 30s", "CI / test*=90s", "lint=1s"]
    assert [fails("--budget", budget) for budget in budgets] == [True, False, True, True, True, False]
    assert "no job matches the budget for lint" in capsys.readouterr().err
    assert not fails("--budget", "1m", "--budget", "test*=1h")


def test_a_budget_goes_by_wall_time(fails):
    load([*main_history(), pull_job(1, BASE) | {"seconds": 100}])
    assert (fails("--budget", "2m"), fails("--budget", "1m")) == (False, True)


@pytest.mark.parametrize("gate", [("--fail-on", "slow"), ("--fail-on", ""), ("--budget", "20"), ("--budget", "a=")])
def test_a_mistyped_gate_is_refused(fails, gate):
    with pytest.raises(CommandError, match=r"is no (list|budget)"):
        fails(*gate)


@pytest.mark.parametrize("analysis_failed", [False, True])
def test_a_gate_does_not_pass_on_what_was_stored_and_not_judged(fails, capsys, analysis_failed):
    repository = load([*main_history(), pull_job(1, BASE)])
    store_job(repository, as_job_record(pull_job(1, BASE, SLOWER, push=1)), Origin.WHOLE, live=False)
    repository.work.update(failed=analysis_failed)
    assert fails("--fail-on", "regression")
    assert ("not judged yet" if analysis_failed else "a regression") in capsys.readouterr().err


def test_a_gate_does_not_pass_on_no_results(fails):
    load(main_history()).pulls.create(number=1)
    assert (fails(), fails("--fail-on", "regression"), fails("--budget", "1h")) == (False, True, True)
