"""Sync may hide a repository. It shows one only if no one chose otherwise, and it holds no uploads."""

import pytest
from django.contrib.auth.models import Group, Permission, User

from ingest.errors import ServiceError
from ingest.github import track
from ingest.github.status import sync_status
from ingest.models import Repository
from ingest.work import work_off
from tests.dashboard.admin.test_admin import address, submit
from tests.ingest.github.helpers import poll, report
from tests.support.builders import REPO, sha


def is_private():
    return Repository.objects.get(name=REPO).private


@pytest.fixture
def ingest(command, tmp_path):
    (path := tmp_path / "report.xml").write_text(report()["report.xml"])
    return lambda *more: command("ingest", path, "--repo", REPO, "--sha", sha(1), "--job", "test", *more)


def test_privacy_follows_githubs_changes_but_not_against_an_admin(repo, sync):
    sync()
    for repo.private in (True, False):
        poll()
        assert Repository.objects.get().private == repo.private
    Repository.objects.get().choose_privacy(private=True)
    repo.default_branch = "trunk"
    poll()
    assert Repository.objects.values_list("private", "default_branch").get() == (True, "trunk")


def test_a_repository_that_can_no_longer_be_seen_turns_private(github, repo, sync):
    sync()
    github.repos.clear()
    with pytest.raises(ServiceError):
        sync()
    assert (Repository.objects.get().private, sync_status(Repository.objects.get()).state) == (True, "failed")
    github.add_repo(REPO)
    sync()
    assert Repository.objects.get().private, "a public namesake must not reveal it"


def test_losing_sight_of_a_repository_does_not_undo_an_admins_choice(github, repo, sync):
    sync()
    Repository.objects.get().choose_privacy(private=True)
    github.fail(f"{REPO}$", 404, times=2)
    with pytest.raises(ServiceError):
        sync()
    sync()
    assert Repository.objects.get().private


@pytest.mark.parametrize("first", ["ingest", "token", "admin", "tracked, then ingest", "tracked, then saved"])
def test_a_public_namesake_reveals_nothing(repo, sync, command, ingest, admin_client, first):
    if first == "token":
        command("token", REPO)
    elif first == "admin":
        submit(admin_client, address(Repository, "add"), name=REPO)
    elif first == "tracked, then saved":
        submit(admin_client, address(Repository, "change", track(REPO).pk))
    else:
        if first != "ingest":
            track(REPO)
        ingest()
    for repo.private in (False, True, False):
        sync()
        assert is_private()
    assert f"compilewatch visibility {REPO} public" in sync.stderr


def test_what_was_uploaded_into_a_synced_job_stays_private_when_github_turns_public(repo, sync, ingest):
    repo.private = True
    (run := repo.add_run(sha(1))).add_job()
    sync()
    ingest("--run", run.id)
    repo.private = False
    sync()
    assert is_private()


def test_the_command_chooses_and_only_a_change_on_github_overrules_public(repo, sync, command):
    repo.private = True
    sync()
    assert [command("visibility", REPO, *choice) for choice in ([], ["public"])] == ["private\n", "public\n"]
    repo.default_branch = "trunk"
    sync()
    assert not is_private()
    for repo.private in (False, True):
        sync()
    assert is_private()
    command("visibility", REPO, "private")
    repo.private = False
    sync()
    assert is_private()


@pytest.fixture
def adder(client, db):
    """A browser whose user may only add repositories."""
    client.force_login(user := User.objects.create(username="adder", is_staff=True))
    user.user_permissions.add(Permission.objects.get(codename="add_repository"))
    return client


@pytest.mark.parametrize("name", [REPO.upper(), "acme/former"])
def test_one_who_may_only_add_can_neither_sync_a_hidden_repository_nor_take_its_name(repo, ingest, adder, name):
    ingest()
    Repository.objects.get().keep_name("acme/former")
    assert adder.post("/", {"name": name}).status_code == 400
    assert "already here" in adder.post(address(Repository, "add"), {"name": name, "default_branch": "main"}).text
    assert Repository.objects.values_list("tracked", "private").get() == (False, True)


@pytest.mark.parametrize("synced", [False, True])
def test_adding_another_name_for_a_hidden_repository_changes_nothing_of_it(repo, sync, adder, synced):
    if synced:
        repo.private = True
        sync()
    hidden = Repository.objects.ensure(REPO)
    Repository.objects.update(tracked=False)
    repo.private, repo.former_names = False, ["acme/old"]
    submit(adder, address(Repository, "add"), name="acme/old", private=False)
    work_off()
    assert Repository.objects.values_list("pk", "private", "tracked").get(name=REPO) == (hidden.pk, True, False)
    assert adder.get(f"/r/{REPO}/").status_code == 404


def test_the_default_branch_of_a_synced_repository_is_githubs(repo, sync, admin_client):
    sync()
    page = address(Repository, "change", Repository.objects.get().pk)
    submit(admin_client, page, default_branch="mian", tracked=False)
    assert Repository.objects.get().default_branch == "main"
    submit(admin_client, page, default_branch="mian", tracked=True)
    poll()
    assert Repository.objects.get().default_branch == "main"


def is_open_to_readers_of(repo):
    reader = User.objects.get_or_create(username="reader")[0]
    reader.github_access = {repo.id: False}
    return Repository.objects.visible_to(reader).exists()


@pytest.mark.parametrize("first", ["nothing", "ingest", "tracked, then ingest", "a namesake"])
def test_readers_on_github_get_nothing_that_was_here_before_their_repository(github, repo, sync, ingest, first):
    repo.private = True
    if first == "a namesake":
        sync()
        github.repos.clear()
        repo = github.add_repo(REPO, private=True)
    if first.startswith("tracked"):
        track(REPO)
    if "ingest" in first:
        ingest()
    sync()
    assert is_open_to_readers_of(repo) == (first == "nothing")


@pytest.mark.parametrize("on_github", ["private", "public"])
def test_readers_on_github_stay_until_an_admin_restricts_it(repo, sync, admin_client, on_github):
    repo.private = on_github == "private"
    sync()
    page = address(Repository, "change", Repository.objects.get().pk)
    submit(admin_client, page, **{"preferences-0-bot": "always"})
    assert is_open_to_readers_of(repo)
    restriction = {"groups": [Group.objects.create(name="team").pk]} if repo.private else {"private": True}
    submit(admin_client, page, **restriction)
    sync()
    assert not is_open_to_readers_of(repo)
    submit(admin_client, page, github_readers=True)
    sync()
    assert is_open_to_readers_of(repo)
