"""What each release stored opens, whole, in this version. Later versions may add fields, and no more."""

import gzip
import json

import pytest
import requests

from ingest.schema.records import FORMAT
from tests.support.paths import ROOT
from tests.support.product import Product

REPO = "acme/app"
FOLDERS = sorted((ROOT / "tests/releases").glob("format-*"))


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def release(request):
    return request.param


def holds(now, then):
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def exported_jobs(release):
    return [json.loads(line) for line in gzip.decompress((release / "export.jsonl.gz").read_bytes()).splitlines()]


def assert_same_jobs(product, release):
    assert holds(product.export(REPO), [job | {"format": FORMAT} for job in exported_jobs(release)])


def assert_whole(product, release):
    expected = json.loads((release / "expected.json").read_text())
    assert_same_jobs(product, release)
    assert holds(product.json("findings", REPO), expected["findings"])
    assert holds(product.json("report", REPO, "--pull", 7), expected["report"])
    with product.serve() as server, requests.Session() as browser:
        token = {"Authorization": f"Bearer {expected['token']}"}
        assert server.get(f"/api/v1/repos/{REPO}/pins", headers=token).json()[0]["note"] == "release 1.0"
        login = f"{server.url}/accounts/login/?next=/r/{REPO}/"
        form = {"username": "maintainer", "password": "release-fixture"}
        page = browser.post(login, form | {"csrfmiddlewaretoken": browser.get(login).cookies["csrftoken"]})
        assert (page.status_code, page.url) == (200, f"{server.url}/r/{REPO}/")


def test_there_is_a_release_to_open():
    assert FOLDERS


def test_its_database_opens(release, tmp_path):
    product = Product(tmp_path)
    product.write("home/compilewatch.sqlite3", gzip.decompress((release / "compilewatch.sqlite3.gz").read_bytes()))
    assert_whole(product, release)


def test_its_backup_restores(release, product):
    product.run("restore", release / "backup")
    assert_whole(product, release)


def test_its_export_loads(release, product):
    product.load(exported_jobs(release))
    assert_same_jobs(product, release)
