import lxml.html
import pytest
from django.contrib.auth.models import Permission

from dashboard.models import Pin
from tests.dashboard.admin.test_admin import stamp_of
from tests.dashboard.bot.scenes import main_history
from tests.support.builders import REPO, job, load, sha

PINS = "/admin/dashboard/pin/"


@pytest.fixture
def repository(db):
    return load([*main_history(), job(3, conclusion="failure")])


@pytest.fixture
def staff(client, django_user_model):
    def log_in(*permissions):
        user = django_user_model.objects.create_user("staff", is_staff=True)
        user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
        client.force_login(user)
        return client

    return log_in


def add_url(repository, index):
    return f"{PINS}add/?run={repository.runs.get(sha=sha(index)).pk}"


def test_a_failed_run_is_pinned_only_after_its_warning_is_confirmed(repository, admin_client):
    url = add_url(repository, 3)
    assert "This run failed in test" in admin_client.get(url).text
    assert "Tick this" in admin_client.post(url).text
    assert not Pin.objects.exists()
    admin_client.post(url, {"confirmed": "on", "branch": "main", "stream": repository.streams.get().pk})
    assert Pin.objects.values_list("run__sha", "branch", "stream__name").get() == (sha(3), "main", "test")


def test_a_pin_can_be_amended_but_never_deleted(repository, admin_client):
    admin_client.post(add_url(repository, 5))
    url = f"{PINS}{Pin.objects.get().pk}/"
    stamp = stamp_of(admin_client, f"{url}change/")
    assert (
        "in the future"
        in admin_client.post(f"{url}change/", stamp | {"expires_at_0": "2020-01-01", "expires_at_1": "0:00"}).text
    )
    admin_client.post(f"{url}change/", stamp | {"note": "why"})
    assert admin_client.post(f"{url}delete/", {"post": "yes"}).status_code == 403
    admin_client.post(PINS, {"action": "lift_selected", "_selected_action": Pin.objects.get().pk})
    assert admin_client.post(f"{url}change/", {"note": "rewritten"}).status_code == 403
    assert "Lifted" in admin_client.get(f"{url}change/").text
    assert Pin.objects.get().note == "why"


def test_pinning_and_lifting_need_their_permissions(repository, staff, command):
    command("pin", REPO, sha(6))
    viewer = staff("view_pin")
    assert viewer.get(f"{PINS}add/").status_code == viewer.post(add_url(repository, 5)).status_code == 403
    assert viewer.post(f"{PINS}{Pin.objects.get().pk}/lift/").status_code == 403
    assert Pin.objects.get().in_force


def test_a_private_repository_is_hidden_from_other_staff(repository, staff, command):
    command("pin", REPO, sha(6))
    repository.private = True
    repository.save()
    outsider = staff("view_pin", "add_pin", "change_pin")
    for answer in (outsider.get(PINS), outsider.get(f"{PINS}add/"), outsider.post(add_url(repository, 5))):
        assert REPO not in answer.text
    assert outsider.post(f"{PINS}{Pin.objects.get().pk}/lift/").status_code == 404
    assert Pin.objects.get().in_force


@pytest.mark.parametrize("query", ["run=abc", f"run={10**30}", "q=%00&page=x", "repository=%00"])
def test_an_odd_address_leads_to_the_picker(repository, admin_client, query):
    assert "Choose a run to pin" in admin_client.get(f"{PINS}add/?{query}").text


def test_a_pins_history_lists_its_lifting_wherever_that_was_done(repository, admin_client, command):
    def history(pin):
        page = lxml.html.fromstring(admin_client.get(f"{PINS}{pin.pk}/history/").text)
        return page.xpath("//*[@id='change-history']//tbody//td/text()")

    admin_client.post(add_url(repository, 5))
    first = Pin.objects.get()
    assert history(first) == ["admin", "Set."]
    admin_client.post(f"{PINS}{first.pk}/lift/")
    assert history(first) == ["admin", "Set.", "admin", "Lifted."]
    command("pin", REPO, sha(6))
    command("unpin", REPO)
    assert history(Pin.objects.latest("pk")) == ["–", "Set.", "–", "Lifted."]
