"""A repository or its default branch gets another name."""

import pytest

from dashboard.models import Finding, Pin
from ingest.models import Repository
from tests.dashboard.admin.test_admin import address, submit
from tests.dashboard.api.calls import BASE, holder_of, upload
from tests.ingest.github.helpers import days_ago, poll
from tests.support.builders import REPO, TESTS, job, junit, load, sha, slowed, triage


def branches(jobs):
    return [job["branch"] for job in jobs]


def test_a_renamed_repository_keeps_its_history_and_its_old_names(repo, sync, client, command):
    repo.add_run(sha(1)).add_job()
    sync()
    holder = holder_of(Repository.objects.get())
    repo.rename("acme/second")
    poll()
    assert Repository.objects.get().name == "acme/second"
    repo.rename("other/third")
    repo.add_run(sha(2)).add_job()
    assert len(sync(name="other/third")) == len(sync(name=REPO)) == 2
    assert Repository.objects.get().html_url.endswith("/other/third")
    assert [client.get(path).status_code for path in (f"/r/{REPO}/runs/", "/r/Acme/Second/", BASE)] == [200] * 3
    assert upload(holder).status_code == 202
    command("visibility", REPO, "private")
    assert client.get(f"/r/{REPO}/").status_code == 302


def test_an_old_name_gives_way_to_a_new_repository(github, repo, sync):
    repo.add_run(sha(1)).add_job()
    sync()
    repo.rename("acme/second")
    poll()
    github.add_repo(REPO).add_run(sha(2)).add_job()
    assert [job["sha"] for job in sync()] == [sha(2)]
    assert [job["sha"] for job in sync(name="acme/second")] == [sha(1)]


def test_findings_triage_and_pins_follow_a_renamed_default_branch(repo, sync, command, admin_user):
    def push(index):
        tests = TESTS if index < 9 else slowed(3, 11)
        run = repo.add_run(sha(index), at=days_ago(20 - index))
        run.add_job(seconds=sum(tests.values())).upload("junit", {"r.xml": junit(tests)})
        return run

    *_, late = [push(index) for index in range(14)]
    late.finished = False
    sync()
    command("pin", REPO, sha(12), "--branch", "main")
    triage(finding := Finding.objects.get(type="regression", withdrawn=False), "accepted")
    repo.rename_default_branch("trunk")
    late.finished = True
    push(14)
    assert branches(sync()) == ["trunk"] * 15
    listed = [row for row in command("findings", REPO, "--json") if row["type"] == "regression"]
    assert [(row["id"], row["state"], row["branch"]) for row in listed] == [(finding.pk, "accepted", "trunk")]
    assert Pin.objects.get().branch == "trunk"


def test_a_rename_before_the_first_sync_is_found(repo, sync):
    repo.add_run(sha(1)).add_job()
    repo.add_run(sha(2), "merged-topic").add_job()
    repo.branches["main"] = sha(2)
    pull = repo.add_pull(1, sha("head"))
    pull.add_run().add_job()
    pull.close()
    repo.rename_default_branch("trunk")
    repo.add_run(sha(3)).add_job()
    jobs = sync()
    assert branches(jobs) == ["trunk", "merged-topic", "topic-1", "trunk"]
    assert jobs[2]["base_branch"] == "trunk"


@pytest.mark.parametrize("lives_on", [False, True])
def test_another_default_branch_takes_the_history_only_if_the_old_one_ends(repo, sync, lives_on):
    repo.add_run(sha(1)).add_job()
    sync()
    repo.add_run(sha(2), "next").add_job()
    repo.default_branch = "next"
    assert branches(sync()) == ["main", "next"]
    if lives_on:
        repo.add_run(sha(3), "main").add_job()
        sync()
    del repo.branches["main"]
    assert branches(sync()) == (["main", "next", "main"] if lives_on else ["next", "next"])


def test_an_admin_renames_a_repository_of_uploads_and_its_branch(db, admin_client, command):
    repository = load([job(0), job(1, branch="trunk")])
    submit(admin_client, address(Repository, "change", repository.pk), name="acme/new", default_branch="trunk")
    assert command("export", REPO).count('"trunk"') == 2
