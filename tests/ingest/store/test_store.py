import gzip
import json
import random
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ingest import limits
from ingest.errors import InputError, ServiceError
from ingest.models import Block, Job, NamePage, Repository
from ingest.schema.kinds import KINDS
from ingest.schema.records import as_job_record
from ingest.schema.results import OUTCOMES
from ingest.store import Origin, store_job, store_jobs
from ingest.store.encoding import SPAN
from tests.support.builders import REPO, job, junit, load, sha

pytestmark = pytest.mark.django_db

TIMES = st.integers(0, 86_400_000).map(lambda milliseconds: milliseconds / 1000)
COUNTS = st.integers(0, 10**6)
MEASUREMENTS = st.fixed_dictionaries(
    {"kind": st.sampled_from(KINDS), "name": st.text("ab:/.[]é名 ", min_size=1, max_size=6).filter(str.strip)},
    optional={"outcome": st.sampled_from(OUTCOMES), "seconds": TIMES, "compile_seconds": TIMES, "cache_hits": COUNTS},
)


def exported(command, repo=REPO):
    return [json.loads(line) for line in command("export", repo).splitlines()]


def canonical(measurements):
    return sorted(sorted((key, value) for key, value in row.items() if value is not None) for row in measurements)


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(MEASUREMENTS, max_size=12))
def test_measurements_come_back_as_they_went_in(command, measurements):
    store_job(Repository.objects.ensure(REPO), as_job_record(job(0, measurements=measurements)), Origin.WHOLE)
    [stored] = exported(command)
    assert canonical(stored["measurements"]) == canonical(measurements)


def test_a_measurement_takes_under_ten_bytes_and_a_job_may_span_blocks(command):
    rng = random.Random(0)
    names = [f"tests/test_{index // 50}.py::test_{index}" for index in range(SPAN + 100)]

    def rows():
        figures = lambda: {"seconds": round(rng.expovariate(0.2), 3), "compile_seconds": round(rng.random(), 3)}  # noqa: E731
        return [{"kind": "test", "name": name, "cache_hits": rng.randrange(9)} | figures() for name in names]

    jobs = [job(index, measurements=rows()) for index in range(3)]
    load(jobs)
    size = sum(len(row.data) for model in (Block, NamePage) for row in model.objects.all())
    assert size / (3 * len(names)) < 10
    assert canonical(exported(command)[2]["measurements"]) == canonical(jobs[2]["measurements"])


def test_an_export_is_the_same_whatever_the_order_of_arrival_and_loads_again(command):
    jobs = [job(index, name=name, parents=[sha(index - 1)]) for index in range(6) for name in ("lint", "test")]
    load(jobs)
    first = exported(command)
    load(record | {"repo": "acme/copy"} for record in first[::-1] * 2)
    assert [record | {"repo": REPO} for record in exported(command, "acme/copy")] == first


def test_a_bad_line_stores_nothing():
    with pytest.raises(InputError, match="line 2"):
        load([job(0), job(1, seconds={"test": -1})])
    assert not Job.objects.exists()


def test_ingesting_again_replaces_the_job(command, tmp_path):
    for seconds in (1, 2):
        (tmp_path / "report.xml").write_text(junit({"test_a": seconds}))
        command("ingest", tmp_path / "report.xml", "--repo", REPO, "--sha", sha(0), "--job", "test")
    [stored] = exported(command)
    assert [row["seconds"] for row in stored["measurements"]] == [2]


@pytest.mark.parametrize("order", [1, -1])
def test_an_upload_and_a_sync_of_one_job_merge(command, order):
    synced = job(0, {"tests/a.py::test_a": 5, "tests/a.py::test_b": 7}, noise=0, job_id=77)
    uploaded = job(0, {"tests.a::test_a": 5.5}, noise=0, workflow=None)
    for record, source in [(synced, Origin.GITHUB), (uploaded, Origin.DIRECT)][::order]:
        store_job(Repository.objects.ensure(REPO), as_job_record(record), source)
    [stored] = exported(command)
    assert (stored["workflow"], sorted(row["seconds"] for row in stored["measurements"])) == ("CI", [5.5, 7])


def test_a_later_storage_format_is_refused_and_not_misread(command):
    load([job(0)])
    Block.objects.update(data=b"\x63anything")
    with pytest.raises(ServiceError, match="Upgrade"):
        command("export", REPO)


@pytest.mark.parametrize("packing", ["gzip", "zip", "tar"])
def test_a_packed_history_is_refused_as_packed_and_not_for_its_encoding(command, tmp_path, packing):
    history = tmp_path / "history.jsonl"
    history.write_text(json.dumps(job(0)) + "\n")
    if packing == "gzip":
        packed = tmp_path / "history.jsonl.gz"
        packed.write_bytes(gzip.compress(history.read_bytes()))
    else:
        packed = shutil.make_archive(tmp_path / "packed", packing, tmp_path, history.name)
    with pytest.raises(InputError, match=rf"this is a {packing} file\. Unpack it first\. Nothing was stored"):
        command("load", packed)
    assert not Job.objects.exists()


def test_a_line_past_the_limit_is_refused_however_long_the_file_is(command, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LOADED_LINE_BYTES", 2 * limits.MIB)
    history = tmp_path / "history.jsonl"
    history.write_text(json.dumps(job(0)) + "\n" + " " * 4 * limits.MIB)
    with pytest.raises(InputError, match=r"a line is longer than the limit of 2 MiB\. Nothing was stored"):
        command("load", history)
    history.write_text("".join(json.dumps(job(index)) + " " * limits.MIB + "\n" for index in range(4)))
    command("load", history)
    assert Job.objects.count() == 4


def test_a_batch_stores_what_its_jobs_would_one_by_one(command):
    jobs = [job(0, name="b", started=job(1)["started"]), job(0, attempt=2, started=job(5)["started"]), job(0), job(2)]
    jobs += [job(0, {"test_again": 1}), job(2, job_id=7), job(2, job_id=8), job(3, base_sha=sha(2)), job(3, name="b")]
    load(jobs)
    for record in jobs:
        load([record | {"repo": "acme/copy"}])
    assert len(exported(command)) == 7
    assert [record | {"repo": REPO} for record in exported(command, "acme/copy")] == exported(command)


def test_a_batch_takes_queries_for_each_run_and_none_for_each_job(django_assert_max_num_queries):
    def store(runs):
        records = [as_job_record(job(run, name=f"test {name}")) for run in runs for name in "abcdefghij"]
        store_jobs(Repository.objects.ensure(REPO), records, Origin.WHOLE)

    store([0])
    with django_assert_max_num_queries(3 * 20 + 30):
        store(range(1, 21))
