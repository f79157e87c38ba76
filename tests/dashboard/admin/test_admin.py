import re

import pytest
from django.contrib import admin
from django.contrib.auth.models import Group, Permission, User
from django.contrib.contenttypes.models import ContentType
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from dashboard.admin.base import ScopedAdmin
from dashboard.models import Finding, Pin, Preferences
from ingest.models import Block, CacheUsage, Job, Repository, Run, Token, Work
from ingest.work import settle
from tests.dashboard.api.calls import BASE, holder_of, upload
from tests.support.builders import REPO, TESTS, job, load, pull_job, sha, slowed


@pytest.fixture
def repository(db):
    """Private, with a row in every table that the admin lists."""
    jobs = [job(index, TESTS if index < 10 else slowed(2, 0), parents=[sha(index - 1)]) for index in range(16)]
    repository, now = load([*jobs, pull_job(5, 8, name="only on pulls")], private=True), timezone.now()
    repository.pulls.create(number=5)
    repository.cache_entries.create(github_id=1, key="k", ref="r", size_bytes=1, created_at=now, last_accessed_at=now)
    CacheUsage.objects.create(repository=repository, used_bytes=1, limit_bytes=2, read_at=now)
    Pin.objects.create(repository=repository, run=repository.runs.get(number=1))
    upload(holder_of(repository))
    Work.objects.update(failed=True, error="It broke.")
    return repository


def address(model, view, *arguments):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{view}", args=arguments)


def own_models():
    reverse("admin:index")
    return [model for model, its_admin in admin.site._registry.items() if isinstance(its_admin, ScopedAdmin)]


def submit(client, url, meanwhile=None, **changes):
    """Posts a form back as a browser would, with these changes."""
    context = client.get(url).context
    forms = [context["adminform"].form]
    for inline in context["inline_admin_formsets"]:
        forms += [inline.formset.management_form, *inline.formset.forms]
    data = {field.html_name: field.value() for form in forms for field in form} | changes
    data["_stamp"] = context["stamp"]
    if meanwhile:
        meanwhile()
    answer = client.post(url, {name: value for name, value in data.items() if value is not None and value is not False})
    assert not answer.context or not answer.context.get("errors"), answer.context["errors"]
    return answer


def stamp_of(client, url):
    return {"_stamp": client.get(url).context["stamp"]}


def act(client, model, action):
    chosen = {"action": action, "_selected_action": list(model.objects.values_list("pk", flat=True))}
    return client.post(address(model, "changelist"), chosen, follow=True)


@pytest.mark.exhaustive
def test_every_list_search_and_row_opens(repository, admin_client):
    for model in own_models():
        for query in ("", "?q=a%00" + "9" * 30, "?q=" + "9" * 30, f"?repository={REPO}"):
            assert admin_client.get(address(model, "changelist") + query, follow=True).status_code == 200, model
        assert admin_client.get(address(model, "change", model.objects.first().pk)).status_code == 200, model


def test_no_list_queries_for_each_row_or_reads_measurements(repository, admin_client):
    for model in own_models():
        with CaptureQueriesContext(connection) as queries:
            admin_client.get(address(model, "changelist"))
        assert len(queries) <= 7, model
        assert "ingest_block" not in str(queries.captured_queries)


@pytest.mark.exhaustive
def test_staff_with_every_permission_see_nothing_of_a_repository_they_lack(repository, client):
    staff = User.objects.create(username="staff", is_staff=True)
    staff.user_permissions.set(Permission.objects.all())
    client.force_login(staff)
    for model in own_models():
        pages = [address(model, "changelist"), address(model, "add")]
        pages += [address(model, view, model.objects.first().pk) for view in ("change", "history", "delete")]
        for page in pages:
            assert not re.search(f"{REPO}|{sha(0)[:7]}|test_app", client.get(page, follow=True).text), page
        assert client.get(pages[0]).context["cl"].result_count == 0
    shortcut = f"/admin/r/{ContentType.objects.get_for_model(Repository).pk}/{repository.pk}/"
    assert client.get(shortcut).status_code == 404
    lookup = "/admin/autocomplete/?app_label=dashboard&model_name=pin&field_name="
    assert all(REPO not in client.get(lookup + field).text for field in ("repository", "run", "stream"))
    client.post(address(Token, "add"), {"repository": repository.pk})
    assert Token.objects.count() == 1
    assert [client.get(address(model, "changelist")).status_code for model in (User, Group)] == [403, 403]


def test_a_group_grants_its_members_a_repository(repository, admin_client, client):
    client.force_login(member := User.objects.create(username="member"))
    assert client.get(BASE).status_code == 404
    submit(admin_client, address(Group, "add"), name="team", members=[member.pk], repositories=[repository.pk])
    submit(admin_client, address(Group, "change", Group.objects.get().pk), name="renamed")
    assert client.get(BASE).status_code == 200


def test_a_token_is_shown_once_and_can_be_revoked(admin_client):
    shown = submit(admin_client, address(Token, "add"), repository=Repository.objects.ensure(REPO).pk, name="Jenkins")
    secret = re.search(r"cw_\w{64}", shown.text)[0]
    holder = Client(headers={"Authorization": f"Bearer {secret}"})
    assert "no-store" in shown["Cache-Control"]
    assert holder.get(BASE).status_code == 200
    for page in (address(Token, "changelist"), address(Token, "change", Token.objects.get().pk), "/admin/"):
        assert secret not in admin_client.get(page).text
    act(admin_client, Token, "revoke")
    assert holder.get(BASE).status_code == 401


def test_a_new_repository_is_private_and_tracked(admin_client):
    submit(admin_client, address(Repository, "add"), name="acme/new")
    assert Repository.objects.values_list("private", "tracked").get() == (True, True)
    again = admin_client.post(address(Repository, "add"), {"name": "ACME/new", "default_branch": "main"})
    assert "already here" in again.text


def test_a_changed_threshold_judges_the_history_again(repository, admin_client):
    regressions = Finding.objects.listed(repository).filter(type="regression")
    assert regressions.exists()
    submit(admin_client, address(Repository, "change", repository.pk), **{"preferences-0-min_seconds": 500})
    settle(repository)
    assert not regressions.exists()


@pytest.mark.parametrize(("change", "again"), [({"default_branch": "trunk"}, True), ({"private": False}, False)])
def test_only_what_shapes_findings_starts_an_analysis(repository, admin_client, change, again):
    load([job(16, branch="trunk")], private=True)
    submit(admin_client, address(Repository, "change", repository.pk), **change)
    assert repository.work.filter(kind="arrange").exists() == again


def test_the_gate_takes_a_list_and_budgets_and_refuses_a_bad_one(admin_client):
    page = address(Repository, "change", Repository.objects.ensure(REPO).pk)
    submit(admin_client, page, **{"preferences-0-gating": True})
    assert Preferences.objects.get().gate().conditions == ("regression",)
    submit(admin_client, page, **{"preferences-0-fail_on": ["cache-miss"], "preferences-0-budgets": "1h\r\nlint=2m"})
    gate = Preferences.objects.get().gate()
    assert (gate.conditions, [budget.seconds for budget in gate.budgets]) == (("cache-miss",), [3600, 120])
    with pytest.raises(AssertionError, match="is no budget"):
        submit(admin_client, page, **{"preferences-0-budgets": "20"})


def test_a_viewer_does_not_learn_the_alert_address(client, db):
    repository = Repository.objects.create(name=REPO, private=False)
    Preferences.objects.create(repository=repository, alert_url="https://chat.example/hooks/hunter2")
    client.force_login(viewer := User.objects.create(username="viewer", is_staff=True))
    viewer.user_permissions.add(Permission.objects.get(codename="view_repository"))
    page = client.get(address(Repository, "change", repository.pk)).text
    assert "Thresholds" in page
    assert "hunter2" not in page


def test_a_counterpart_gives_a_pull_only_job_its_baseline(repository, admin_client, command):
    streams = {stream.name: stream for stream in repository.streams.all()}
    foreign = load([job(0, repo="acme/other")]).streams.get()
    page = address(type(foreign), "change", streams["only on pulls"].pk)
    with pytest.raises(AssertionError, match="valid choice"):
        submit(admin_client, page, counterpart=foreign.pk)
    assert command("report", REPO, "--pull", 5, "--json")["verdict"] == "inconclusive"
    submit(admin_client, page, counterpart=streams["test"].pk)
    settle(repository)
    assert command("report", REPO, "--pull", 5, "--json")["verdict"] == "neutral"


@pytest.mark.parametrize(("action", "status"), [("retry_now", "stored"), ("discard", "refused")])
def test_failed_work_is_retried_or_discarded(repository, admin_client, action, status):
    act(admin_client, Work, action)
    settle(repository)
    assert [row["status"] for row in holder_of(repository).get(f"{BASE}/uploads").json()] == [status]
    assert not Work.objects.exists()


def test_a_run_can_be_deleted_unless_it_is_pinned(repository, admin_client):
    for number in (1, 2):
        admin_client.post(address(Run, "delete", repository.runs.get(number=number).pk), {"post": "yes"})
    assert [run.number for run in repository.runs.filter(number__lt=3)] == [1]
    assert repository.work.filter(kind="arrange").exists()
    act(admin_client, Pin, "lift_selected")
    admin_client.post(address(Run, "delete", repository.runs.get(number=1).pk), {"post": "yes"})
    assert not repository.runs.filter(number=1).exists()


def test_deleting_a_repository_counts_what_goes_with_it(repository, admin_client):
    page = address(Repository, "delete", repository.pk)
    assert "Runs: 17" in admin_client.get(page).text
    admin_client.post(page, {"post": "yes"})
    assert not any(model.objects.exists() for model in (Repository, Job, Block, Token, Work))


def test_a_mistyped_default_branch_is_refused_and_a_renamed_one_takes_the_history(repository, admin_client):
    page = address(Repository, "change", repository.pk)
    with pytest.raises(AssertionError, match="No run has built mian"):
        submit(admin_client, page, default_branch="mian")
    load([job(16, branch="trunk")], private=True)
    submit(admin_client, page, default_branch="trunk")
    assert repository.runs.filter(branch="trunk").count() == 17
