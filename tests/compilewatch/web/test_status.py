import pytest
from django.contrib.auth.models import Group

from dashboard.queries.work_words import KIND_WORDS
from ingest.models import Job, Quota, Repository, Work
from ingest.work import Priority, enqueue, settle, work_off
from ingest.work.kinds import KINDS
from ingest.work.leases import MAX_DEATHS
from tests.dashboard.api.calls import holder_of, upload
from tests.support.builders import REPO


@pytest.fixture
def poisoned(db):
    repository = Repository.objects.ensure(REPO)
    upload(holder_of(repository), job="<b>secret job</b>")
    Work.objects.update(failed=True, deaths=MAX_DEATHS, error="The process died.")
    return Work.objects.get()


def test_it_is_for_staff(client, django_user_model):
    assert client.get("/status/").status_code == 302
    client.force_login(django_user_model.objects.create(username="member"))
    assert [client.get("/status/").status_code, client.post("/status/", {"retry": "failed"}).status_code] == [403, 403]


def test_poisoned_input_is_shown_and_can_be_retried(poisoned, admin_client):
    page = admin_client.get("/status/").text
    for shown in ("&lt;b&gt;secret job", "junit.xml", "Kills its worker", "The process died."):
        assert shown in page
    assert "1 task will be tried again" in admin_client.post("/status/", {"retry": poisoned.pk}, follow=True).text
    settle(poisoned.repository)
    assert Job.objects.count() == 1
    assert "Nothing has failed" in admin_client.get("/status/").text


def test_staff_see_and_retry_only_the_work_of_their_repositories(poisoned, client, django_user_model):
    staff = django_user_model.objects.create(username="staff", is_staff=True)
    client.force_login(staff)
    enqueue("arrange", "1", poisoned.repository, Priority.ANALYSE)
    assert REPO not in client.get("/status/").text
    for which in ("failed", poisoned.pk, "9" * 30):
        client.post("/status/", {"retry": which})
    assert Work.objects.filter(failed=True).exists()
    staff.groups.add(Group.objects.create(name="team"))
    poisoned.repository.groups.set(staff.groups.all())
    assert "secret job" in client.get("/status/").text


def test_it_says_when_no_worker_takes_the_backlog(admin_client):
    upload(holder_of(Repository.objects.ensure(REPO)))
    waiting = admin_client.get("/status/")
    assert "No worker has been heard from" in waiting.text
    assert waiting.context["due"] == 1
    work_off()
    done = admin_client.get("/status/")
    assert "No worker has been heard from" not in done.text
    assert done.context["due"] == 0


def test_every_kind_of_work_has_words():
    assert KIND_WORDS.keys() == KINDS.keys()


def test_it_shows_githubs_quota(admin_client):
    Quota.objects.create(account="App installation 7", limit=5000, remaining=1234)
    assert "1,234 of 5,000 requests left" in admin_client.get("/status/").text
