"""Findings, pages, pins, comments and the API give one answer."""

import pytest

from dashboard.analysis.finding_types import TYPES
from dashboard.models import Finding
from dashboard.pins.warnings import warnings_for
from ingest.models import Repository
from tests.support.builders import REPO, TESTS, job, load, pull_job, slowed

pytestmark = pytest.mark.django_db


def page(client, path):
    Repository.objects.update(private=False)
    return client.get(f"/r/{REPO}/{path}")


@pytest.mark.parametrize(("state", "cold"), [("miss", True), ("partial", False)])
def test_a_run_at_a_fifth_of_its_hits_is_cold_everywhere_or_nowhere(client, state, cold):
    def run(index):
        odd = index == 10
        record = job(index, slowed(5) if odd else TESTS)
        for row in record["measurements"]:
            row |= {"cache_hits": 1 if odd else 5, "cache_misses": 4 if odd else 0}
        return record | {"caches": [{"tool": "actions/cache", "state": state if odd else "partial", "key": "inductor"}]}

    repository = load(map(run, range(14)))
    warnings = warnings_for(repository.runs.order_by("position")[10])
    assert Finding.objects.filter(type="cache-miss").exists() == cold
    assert any("cold cache" in warning for warning in warnings) == cold
    assert [service.cold for service in page(client, "caches/").context["services"]] == [cold]


def test_a_renamed_job_has_one_baseline_on_the_page_and_in_the_comment(client, command):
    load([*(job(index, name="test (3.11)") for index in range(10)), pull_job(1, 9, name="test (3.12)")])
    html = page(client, "pulls/1/").content.decode()
    assert "It is compared with the job" in html
    assert "It is compared with the job" in command("report", REPO, "--pull", 1)
    assert "No job ran on both sides" not in html


def test_a_finding_has_one_title(client, command):
    load([*map(job, range(10)), pull_job(1, 9, slowed(3, 11))])
    title = TYPES["regression"].title
    assert f"**{title}**" in command("report", REPO, "--pull", 1)
    assert [finding["title"] for finding in command("findings", REPO, "--json")] == [title]
    assert f">{title}<" in page(client, f"findings/{Finding.objects.get().pk}/").content.decode()
