"""What a log says of a whole job, beside what is given or synced."""

import json

import pytest

from ingest.models import Repository
from ingest.schema.records import as_job_record
from ingest.schema.results import Measurement
from ingest.store import Origin, store_job
from tests.ingest.formats.inputs import case, junit, reader_of, sample
from tests.ingest.formats.test_whole_jobs import CARGO, END, run, timed_log, whole_run
from tests.support.builders import REPO, sha

pytestmark = pytest.mark.django_db

LOG = timed_log((0, run("cargo build", CARGO)), (260, run("go test", sample("go.txt"))), (320, END))


@pytest.mark.parametrize(
    ("log", "options", "seconds"),
    [(LOG, [], 320), (LOG, ["--seconds", "330"], 330), (whole_run(), [], 300)],
    ids=["from the log", "given", "one job of a run"],
)
def test_ingest_takes_the_wall_time_from_a_log(command, tmp_path, log, options, seconds):
    (tmp_path / "job.log").write_text(log)
    command("ingest", str(tmp_path / "job.log"), "--repo", REPO, "--sha", sha(0), "--job", "linux", *options)
    assert json.loads(command("export", REPO))["seconds"] == seconds


@pytest.mark.parametrize("order", [1, -1])
def test_an_upload_and_a_sync_of_one_job_count_its_time_once(command, order):
    synced = reader_of(LOG).results(steps=[Measurement("step", "Build", "passed", 321)])
    uploaded = reader_of(timed_log((0, run("make")), (320, END)), junit(case("TestPut"))).results()
    for results, source in [(synced, Origin.GITHUB), (uploaded, Origin.DIRECT)][::order]:
        record = as_job_record({"repo": REPO, "sha": sha(0), "job": "linux", "run": 1, "job_id": 7})
        record.results = results
        store_job(Repository.objects.ensure(REPO), record, source)
    timed = [
        (row["kind"], row["name"]) for row in json.loads(command("export", REPO))["measurements"] if "seconds" in row
    ]
    assert timed == [("test", "TestPut"), ("unit", "cargo (release)"), ("step", "Build")]
