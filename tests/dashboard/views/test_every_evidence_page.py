"""What must hold on all of these pages: odd names, odd addresses, no data, and more data."""

import csv
import io
import json
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from ingest.models import Block, Job, Repository
from tests.dashboard.views.histories import HOSTILE, everything
from tests.support.builders import REPO, job, load, sha

TABLES = ("jobs", "deltas", "items", "environment")
PAGES = ("runs/", "compare/", "pulls/", "caches/", "shards/", "nightly/", "setup/")
DOWNLOADS = (
    *("runs.csv", "pulls.csv", "caches/jobs.csv", "caches/entries.csv", "shards/balance.csv"),
    *("nightly/models.csv", "nightly/nights.csv", "setup/jobs.csv", "setup/left-out.csv"),
    *(f"compare/{table}.csv" for table in TABLES),
)
PARAMETERS = (
    "before",
    "after",
    "q",
    "page",
    "job",
    "stream",
    "night",
    "against",
    "suite",
    "workflow",
    "branch",
    "days",
)


def addresses(repository):
    run = repository.runs.filter(pull=None).last().pk
    pages = [*PAGES, f"runs/{run}/", "pulls/1/"]
    more = [f"runs/{run}/jobs.csv", f"runs/{run}/items.csv", *(f"pulls/1/{table}.csv" for table in TABLES)]
    return pages, [*DOWNLOADS, *more]


def test_names_stay_text_in_pages_charts_and_downloads(visitor):
    repository = load(everything(range(4), HOSTILE))
    repository.pulls.create(number=1, title=HOSTILE)
    pages, downloads = addresses(repository)
    charts = []
    for path in pages:
        page = visitor.page(path)
        assert HOSTILE in page.text, path
        assert not page.tree.xpath("//main//img | //main//b"), path
        charts += page.figures
    drawn = json.dumps(charts)
    assert "&lt;img" in drawn
    assert "<img" not in drawn
    cells = {
        cell
        for path in [*downloads, "shards/plan.csv"]
        for row in csv.reader(io.StringIO(visitor.get(path).getvalue().decode()))
        for cell in row
    }
    assert f"'{HOSTILE}" in cells
    assert not [cell for cell in cells if cell.startswith("=")]


@pytest.mark.exhaustive
def test_no_address_breaks_a_page(visitor):
    pages, downloads = addresses(load(everything(range(2))))
    for value in ("-1", "0", "9" * 18, "9" * 40, "²", "\0", "run-" + "9" * 30, "#", "%_\\"):
        for names in (PARAMETERS, PARAMETERS[:-2]):
            for path in pages + downloads * (value in ("0", "\0")):
                assert visitor.get(path, **dict.fromkeys(names, value)).status_code == 200, (path, value)
    for path in (f"runs/{'9' * 40}/", f"pulls/{'9' * 40}/jobs.csv", "compare/other.csv", "pulls/1/other.csv"):
        assert visitor.get(path).status_code == 404


def test_an_empty_repository_says_what_to_do_next(visitor):
    Repository.objects.create(name=REPO, private=False)
    for path in PAGES:
        assert visitor.page(path).tree.xpath("//div[@class='empty']//*[self::a or self::pre]"), path
    for path in DOWNLOADS:
        assert visitor.csv(path) == [], path


@pytest.mark.parametrize("thinned", [True, False])
def test_jobs_without_measurements_or_times_break_nothing(visitor, thinned):
    bare = {"seconds": None, "conclusion": None} | ({} if thinned else {"measurements": []})
    pages, downloads = addresses(load(record | bare for record in everything(range(3))))
    Block.objects.all().delete()
    Job.objects.update(thinned=thinned)
    for path in pages + downloads:
        response = visitor.get(path)
        assert response.status_code == 200, path
        assert not re.search(rb"\b(None(?! was)|nan)\b", response.getvalue()), path


@pytest.mark.exhaustive
def test_more_history_takes_no_more_queries(visitor):
    def counts(repository):
        found = []
        for path in addresses(repository)[0]:
            visitor.page(path)
            with CaptureQueriesContext(connection) as queries:
                visitor.page(path)
            found.append(len(queries))
        return found

    few = counts(load(everything(range(4))))
    extra = [job(index, {f"t{at}": 5}, f"extra {chr(97 + at)}", workflow="x") for index in (5, 6) for at in range(5)]
    assert counts(load([*everything(range(4, 7)), *extra])) == few
    assert sha(6)[:7] in visitor.page("runs/").text
