"""What each release stored opens, whole, in this version. Later versions may add fields, and judge it again."""

import gzip
import io
import json
import zipfile

import pytest
import requests

from compilewatch.action.history import ARTIFACT, FILE
from ingest.schema.records import FORMAT
from tests.ingest.github.helpers import days_ago
from tests.support.builders import sha
from tests.support.github.runner import ActionRun
from tests.support.paths import ROOT
from tests.support.product import Product

REPO = "acme/app"
FOLDERS = sorted((ROOT / "tests/releases").glob("format-*"))
REWORKED = {"summary", "advice", "breakdown", "deltas", "smallest_change"}
DECISIONS = """
import json
from dashboard.models import Finding, Pin
finding, pin = Finding.objects.get(triage="accepted", withdrawn=False), Pin.objects.active().get()
print(json.dumps([finding.triage_note, finding.decision.by, pin.note, pin.run.number]))
"""
LEFT_TO_JUDGE = """
from ingest.models import Job, Work
print(Job.objects.filter(concluded=None, run__pull=None).count(), Work.objects.filter(failed=True).count())
"""


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def release(request):
    return request.param


def holds(now, then):
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def judged_again(then):
    """Ids, verdicts, causes, commits and triage stay. Figures may move a little, and words and unknowns may change."""
    if isinstance(then, dict):
        return {key: judged_again(value) for key, value in then.items() if key not in REWORKED and value is not None}
    if isinstance(then, list):
        return list(map(judged_again, then))
    return pytest.approx(then, rel=0.05) if isinstance(then, float) else then


def exported_jobs(release):
    return [json.loads(line) for line in gzip.decompress((release / "export.jsonl.gz").read_bytes()).splitlines()]


def assert_same_jobs(product, release):
    assert holds(product.export(REPO), [job | {"format": FORMAT} for job in exported_jobs(release)])


def python(product, code):
    return product.run("shell", "--no-imports", "--command", code).stdout


def assert_decisions_stand(product):
    assert json.loads(python(product, DECISIONS)) == ["a larger model", "maintainer", "release 1.0", 6]


def expected_of(release):
    return json.loads((release / "expected.json").read_text())


def assert_whole(product, release):
    expected = expected_of(release)
    assert_same_jobs(product, release)
    assert holds(product.json("report", REPO, "--pull", 7), judged_again(expected["report"]))
    assert holds(product.json("findings", REPO), judged_again(expected["findings"]))
    assert python(product, LEFT_TO_JUDGE).split() == ["0", "0"]
    assert_decisions_stand(product)
    product.env["COMPILEWATCH_WORKERS"] = "1"
    with product.serve() as server, requests.Session() as browser:
        token = {"Authorization": f"Bearer {expected['token']}"}
        assert server.get(f"/api/v1/repos/{REPO}/pins", headers=token).json()[0]["note"] == "release 1.0"
        login = f"{server.url}/accounts/login/?next=/r/{REPO}/"
        form = {"username": "maintainer", "password": "release-fixture"}
        page = browser.post(login, form | {"csrfmiddlewaretoken": browser.get(login).cookies["csrftoken"]})
        assert (page.status_code, page.url) == (200, f"{server.url}/r/{REPO}/")


def test_each_format_has_a_release_to_open():
    assert [folder.name for folder in FOLDERS] == [f"format-{number + 1}" for number in range(FORMAT)]


def test_its_database_opens(release, tmp_path):
    product = Product(tmp_path)
    product.write("home/compilewatch.sqlite3", gzip.decompress((release / "compilewatch.sqlite3.gz").read_bytes()))
    assert holds(product.json("findings", REPO), expected_of(release)["findings"]), "until they are judged again"
    assert_whole(product, release)


def test_its_backup_restores(release, product):
    product.run("restore", release / "backup")
    assert_whole(product, release)


def test_its_export_loads(release, product):
    product.load(exported_jobs(release))
    assert_same_jobs(product, release)


def test_the_action_carries_on_from_its_backup(release, github, product, tmp_path):
    repo = github.add_repo(REPO, private=True)
    earlier = repo.add_run(sha("action"), event="workflow_run", workflow="compilewatch", at=days_ago(1))
    earlier.add_artifact(ARTIFACT, {FILE: (release / "backup").read_bytes()}, days_ago(1))

    done = ActionRun(github, repo, tmp_path).go()

    assert (done.failed, "Restored the history" in done.log) == (False, True), done.log
    product.run("restore", product.write(FILE, zipfile.ZipFile(io.BytesIO(done.artifact(ARTIFACT).data)).read(FILE)))
    assert_decisions_stand(product)
    assert {job["sha"] for job in product.export(REPO)} >= {job["sha"] for job in exported_jobs(release)}
