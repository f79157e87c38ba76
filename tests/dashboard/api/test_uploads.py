import io
import json
import zipfile
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from ingest import limits, uploads
from ingest.models import Job, Repository, Upload, UploadPart, Work
from ingest.schema.records import as_job_record
from ingest.store import Origin, store_job
from ingest.work import retry, settle
from tests.dashboard.api.calls import BASE, holder_of, upload
from tests.support.builders import REPO, TESTS, job, junit, load, sha


def report(seconds):
    return {"junit.xml": junit({"test_a": seconds}).encode()}


def exported(command):
    return [json.loads(line) for line in command("export", REPO).splitlines()]


def test_an_upload_is_pending_until_a_worker_stores_it(ci, repository):
    accepted = upload(ci)
    assert (accepted.status_code, accepted.json()["status"]) == (202, "pending")
    assert not Job.objects.exists()
    settle(repository)
    done = ci.get(accepted["Location"]).json()
    assert (done["status"], done["error"], done["warnings"]) == ("stored", None, [])
    assert (done["job"], done["files"], done["url"]) == ("test", ["junit.xml"], accepted["Location"])
    assert ci.get(f"{BASE}/jobs/{done['job_id']}").json()["counts"] == {"test": len(TESTS)}
    assert not UploadPart.objects.exists()


def test_an_upload_stores_what_ingest_would(ci, repository, command, tmp_path):
    options = {"branch": "topic", "workflow": "CI", "run": 7, "attempt": 2, "pull": 12, "base-sha": sha(1)}
    options |= {"started": "2026-09-01T12:00:00+02:00", "seconds": 81.5, "runner": "big", "sha": sha(0), "job": "test"}
    upload(ci, **options)
    settle(repository)
    uploaded = exported(command)
    repository.delete()
    (tmp_path / "junit.xml").write_text(junit(TESTS))
    command("ingest", tmp_path / "junit.xml", "--repo", REPO, *(f"--{name}={value}" for name, value in options.items()))
    assert uploaded == exported(command)


def test_unset_ci_variables_count_as_absent_and_unknown_fields_are_named(ci, repository, command):
    accepted = upload(ci, pull="", branch=" ", base_sha="", sha=f"{sha(0)}\n", brunch="main")
    settle(repository)
    assert [(job["branch"], job["pull"], job["sha"]) for job in exported(command)] == [("main", None, sha(0))]
    assert ci.get(accepted["Location"]).json()["warnings"] == ['the field "brunch" is not known, and was ignored']


@pytest.mark.parametrize(
    "fields",
    [
        {"sha": None},
        {"job": None},
        {"sha": "../x"},
        {"run": "twelve"},
        {"run": 2**63},
        {"pull": -1},
        {"attempt": "9" * 5000},
        {"seconds": "nan"},
        {"seconds": "inf"},
        {"started": "yesterday"},
        {"job": "x" * 301},
    ],
    ids=lambda fields: str(fields)[:25],
)
def test_a_bad_field_is_named_and_nothing_is_kept(ci, fields):
    refused = upload(ci, **fields)
    assert refused.status_code == 422
    assert f'"{next(iter(fields))}"' in refused.json()["detail"]
    assert not Upload.objects.exists()


def test_a_forgotten_at_sign_is_explained(ci):
    refused = ci.post(f"{BASE}/jobs", {"files": "junit.xml", "sha": sha(0), "job": "test"})
    assert refused.status_code == 422
    assert "files=@" in refused.json()["detail"]
    assert ci.post(f"{BASE}/jobs", {"sha": sha(0)}, "application/json").status_code == 415


def test_a_damaged_file_costs_only_itself(ci, repository):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("reports/junit.xml", junit(TESTS))
    accepted = upload(ci, {"reports.zip": archive.getvalue(), "notes.txt": b"hello"})
    settle(repository)
    done = ci.get(accepted["Location"]).json()
    assert done["status"] == "stored"
    assert [warning.partition(":")[0] for warning in done["warnings"]] == ["notes.txt"]


def test_an_unreadable_upload_is_refused_and_replaces_nothing(ci, repository, command):
    upload(ci, report(1))
    accepted = upload(ci, {"junit.xml": b""})
    settle(repository)
    done = ci.get(accepted["Location"]).json()
    assert (done["status"], done["warnings"]) == ("refused", ["junit.xml: skipped: it is empty"])
    assert [len(job["measurements"]) for job in exported(command)] == [1]


def test_a_file_larger_than_one_part_arrives_whole(ci, repository, monkeypatch, command):
    monkeypatch.setattr(uploads, "_PART_BYTES", 100)
    upload(ci)
    assert UploadPart.objects.count() > 5
    settle(repository)
    assert {row["name"].rpartition("::")[2] for row in exported(command)[0]["measurements"]} == {
        name.rpartition("::")[2] for name in TESTS
    }


def test_the_later_of_two_uploads_wins_even_if_the_earlier_is_retried(ci, repository, command):
    first = upload(ci, report(1))
    repository.work.update(failed=True, error="the disk was full")
    failed = ci.get(first["Location"]).json()
    assert (failed["status"], failed["error"]) == ("failed", "the disk was full")
    upload(ci, report(2))
    settle(repository)
    retry(Work.objects.all())
    settle(repository)
    assert [job["measurements"][0]["seconds"] for job in exported(command)] == [2]
    assert [row["status"] for row in ci.get(f"{BASE}/uploads").json()] == ["stored", "replaced"]


@pytest.mark.parametrize("upload_first", [True, False])
def test_an_upload_merges_with_the_job_that_sync_sees(ci, repository, command, upload_first):
    steps = [{"kind": "step", "name": "Run tests", "seconds": 50}]
    synced = as_job_record(job(0, job_id=99, measurements=steps))
    if not upload_first:
        store_job(repository, synced, Origin.GITHUB)
    upload(ci, report(3), run=1)
    settle(repository)
    if upload_first:
        store_job(repository, synced, Origin.GITHUB)
    [merged] = exported(command)
    assert (merged["workflow"], merged["job_id"]) == ("CI", 99)
    assert [row["kind"] for row in merged["measurements"]] == ["test", "step"]


def test_only_the_repositorys_own_token_may_upload_or_read_back(ci, repository, client, admin_client):
    Repository.objects.update(private=False)
    other = holder_of(Repository.objects.ensure("acme/other"))
    assert [upload(caller).status_code for caller in (client, admin_client, other)] == [401, 401, 403]
    assert not Upload.objects.exists()
    address = upload(ci)["Location"]
    assert [caller.get(address).status_code for caller in (client, other)] == [401, 403]
    assert other.get(address.replace(REPO, "acme/other")).status_code == 404


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"big.xml": b" " * 2**20}, "limit of 1 MiB"),
        ({f"{index}.xml": b"x" for index in range(limits.MAX_FILES_PER_UPLOAD + 1)}, "limit of 500"),
    ],
    ids=["size", "files"],
)
def test_too_much_is_refused_with_the_limit(ci, monkeypatch, files, said):
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", limits.MIB)
    refused = upload(ci, files)
    assert refused.status_code == 413
    assert said in refused.json()["detail"]
    assert not Upload.objects.exists()


def test_the_rate_limit_holds_one_repository_for_a_minute(ci, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UPLOADS_PER_MINUTE", 2)
    answers = [upload(ci) for _ in range(3)]
    assert [answer.status_code for answer in answers] == [202, 202, 429]
    assert int(answers[2]["Retry-After"]) > 0
    other = holder_of(Repository.objects.ensure("acme/other"))
    assert upload(other, to="/api/v1/repos/acme/other").status_code == 202
    Upload.objects.update(received_at=timezone.now() - timedelta(seconds=61))
    assert upload(ci).status_code == 202


def test_uploads_cannot_pile_up_without_end(ci, repository, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PENDING_UPLOAD_BYTES", 100)
    assert [upload(ci).status_code for _ in range(2)] == [202, 429]
    settle(repository)
    assert upload(ci).status_code == 202


def test_an_upload_that_cannot_be_committed_asks_for_a_retry(ci, monkeypatch):
    def full(*arguments):
        raise OperationalError("database or disk is full")

    monkeypatch.setattr(uploads, "enqueue", full)
    refused = upload(ci)
    assert (refused.status_code, refused.has_header("Retry-After")) == (503, True)
    assert not Upload.objects.exists()


def test_a_message_link_and_conclusion_reach_the_pages_and_the_export(visitor, command):
    repository = load([job(0)])
    facts = {
        "message": "Use a larger model\n\n" + "At length. " * 500,
        "url": "https://ci.example/41",
        "conclusion": "failure",
    }
    assert upload(holder_of(repository), **facts | {"url": "javascript:alert(1)"}).status_code == 422
    upload(holder_of(repository), **facts)
    settle(repository)
    assert "Use a larger model" in visitor.page("runs/", q="larger").text
    run = visitor.page(visitor.page("").link("Use a larger model"))
    assert run.link("Its page in CI") == "https://ci.example/41"
    exported = json.loads(command("export", REPO).splitlines()[-1])
    assert exported.items() >= (facts | {"message": "Use a larger model", "parents": None}).items()
