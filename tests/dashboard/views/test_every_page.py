"""What must hold on all of these pages: odd names, odd addresses, missing data, more data, and the frame itself."""

import csv
import gzip
import io
import json
import re

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.charts.thinning import thin
from dashboard.views import findings
from dashboard.views.downloads import csv_response
from ingest.models import Repository
from tests.dashboard.views.histories import cached
from tests.support.builders import REPO, TESTS, job, load, pull_job, slowed

HOSTILE = "=1+1</script><img src=x onerror=alert(1)><b>"
PARAMETERS = ("days", "q", "page", "sort", "kind", "in", "state", "place", "type", "cause", "job", "runs")


def history(word="x", commits=range(14), **more):
    tests = {f"{word} {name}": seconds for name, seconds in TESTS.items()}
    for index in commits:
        facts = {"workflow": word, "environment": {word: f"{word}{index >= 8}"}, "parents": [], "message": word} | more
        yield job(index, slowed(2 if index >= 8 else 1, seconds=tests), word, **facts)
        yield cached(index, cold=index % 7 == 6, key=f"{word}-inductor-{index}", name=f"{word} cached", **facts)


def addresses(repository):
    """Pages, then downloads."""
    base, finding = repository.get_absolute_url(), repository.findings.filter(type="regression").earliest("pk")
    stream = f"{base}jobs/{finding.stream_id}/"
    item = f"{stream}items/{finding.items[0]['item']}/"
    miss = repository.findings.filter(type="cache-miss").earliest("pk").get_absolute_url()
    pages = ["/", base, stream, item, f"{base}findings/", finding.get_absolute_url(), miss]
    files = [f"{base}jobs.csv", f"{stream}items.csv", f"{item}runs.csv", f"{base}findings.csv"]
    return pages, [*files, f"{finding.get_absolute_url()}items.csv"]


def test_names_stay_text_in_pages_charts_and_downloads(visitor):
    pages, files = addresses(load(history(HOSTILE)))
    for address in pages:
        page = visitor.page(address)
        assert "onerror" in page.text or address == "/"
        assert page.tree.xpath("//main//img | //main//b") == []
        assert "<img" not in json.dumps(page.figures)
    for address in files:
        cells = [cell for row in visitor.csv(address) for cell in row.values() if HOSTILE in cell]
        assert cells
        assert not [cell for cell in cells if cell.startswith("=")]


@pytest.mark.exhaustive
def test_no_address_breaks_a_page(visitor):
    pages, files = addresses(load(history()))
    for value in ("0", "9" * 30, "²", f"{HOSTILE}\0"):
        for address in pages + files:
            for query in ({"branch": value}, dict.fromkeys(PARAMETERS, value)):
                response = visitor.get(address, **query)
                assert response.status_code == 200
                assert HOSTILE not in response.getvalue().decode() or address in files
    for path in ("jobs/999999/", f"jobs/{'9' * 30}/", f"findings/{'9' * 30}/", f"{pages[2]}items/{'9' * 30}/", "nope/"):
        assert "Page not found" in visitor.get(path).text


def test_jobs_without_times_or_measurements_break_nothing(visitor):
    untimed = [{"kind": "test", "name": "a", "outcome": "skipped"}, {"kind": "test", "name": "b", "seconds": 0}]
    bare = {"seconds": None, "conclusion": None}
    repository = load(
        job(index, name=name, measurements=rows) | bare
        for index in range(8)
        for name, rows in (("untimed", untimed), ("empty", []))
    )
    assert visitor.page("").stat("Time to green") == "0 s lately, on this branch"
    for stream in repository.streams.all():
        for path in ("", "items.csv", "items/0/", "items/1/", "items/0/runs.csv"):
            assert visitor.get(f"jobs/{stream.pk}/{path}").status_code == 200


@pytest.mark.exhaustive
def test_more_rows_take_no_more_queries(visitor, admin_user):
    def count(address):
        visitor.get(address)
        with CaptureQueriesContext(connection) as queries:
            visitor.page(address)
        return len(queries)

    def grow(*repositories, words):
        for name in repositories:
            jobs = [record for word in words for record in history(word, repo=name)]
            load([*jobs, pull_job(len(words), 3, repo=name)]).findings.update(triage="acknowledged")
        Repository.objects.update(tracked=True, html_url="https://github.com/acme/app")

    visitor.client.force_login(admin_user)
    grow(REPO, words=["a"])
    pages, _ = addresses(Repository.objects.get())
    before = {address: count(address) for address in pages}
    grow(REPO, "acme/other", words=["b", "c"])
    assert {address: count(address) for address in pages} == before
    assert max(before.values()) <= 35


@pytest.mark.parametrize(
    "name", ["=A1", "+1", "-1", "@A1", "\t=A1", "\r=A1", "  =A1", "a;=A1", "a\n@A1", '"=A1', "＝A1"]
)
def test_no_cell_starts_a_formula_whatever_the_separator(name):
    text = csv_response("table", ["name", "seconds"], [[name, -1.5]]).getvalue().decode()
    assert text.endswith(",-1.5\r\n")
    for separator in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator) for cell in row]
        assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@＝"))] in ([], ["-1.5"])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(700, 5000), st.floats(0.01, 0.99), st.floats(0, 0.99))
def test_thinning_keeps_a_step_and_a_spike(length, step_share, spike_share):
    step, spike = int(length * step_share), int(length * spike_share)
    values = [10 + at % 7 / 10 + 5 * (at >= step) for at in range(length)]
    values[spike] += 3
    kept = thin(values)
    assert len(kept) <= 600
    assert {0, length - 1} <= set(kept)
    assert abs(spike - step) < 50 or {step - 1, step, spike} <= set(kept)


def test_plotly_is_served_from_here_compressed_and_cached(visitor):
    response = visitor.get("/")
    assert "script-src" not in response["Content-Security-Policy"]
    assert response["Content-Security-Policy"].startswith("default-src 'self';")
    address = re.search('data-plotly="(.*?)"', response.text)[1]
    packed = visitor.client.get(address, headers={"Accept-Encoding": "gzip, br"})
    assert gzip.decompress(packed.content) == visitor.client.get(address).content
    assert b"plotly.js v" in gzip.decompress(packed.content)[:100]
    assert "immutable" in packed["Cache-Control"]


def test_errors_get_a_page_that_says_what_to_do(db, monkeypatch):
    load([job(0)])
    client = Client(enforce_csrf_checks=True, raise_request_exception=False)
    assert "The form has expired" in client.post("/").text
    assert "COMPILEWATCH_URL" in client.get("/", headers={"Host": "other.example"}).text
    monkeypatch.setattr(findings, "costed", None)
    assert "Something went wrong" in client.get(f"/r/{REPO}/findings/").text
