"""A form that is older than its row is refused, and one that is not saves all that it holds."""

import pytest
from django.contrib import admin
from django.contrib.auth.models import Group, User

from dashboard.admin.guard import GuardedAdmin
from dashboard.models import Preferences, RunnerPrice
from ingest.models import Repository
from tests.dashboard.admin.test_admin import address, stamp_of, submit
from tests.support.builders import REPO


@pytest.fixture
def repository(db):
    return Repository.objects.create(name=REPO, private=False)


def was_refused(client, answer):
    return "Nothing was saved" in client.get(answer.url).text


def test_every_admin_has_the_guard():
    address(Group, "add")
    assert [model for model, its_admin in admin.site._registry.items() if not isinstance(its_admin, GuardedAdmin)] == []


def test_an_open_group_form_does_not_grant_again_what_was_taken_away(repository, admin_client):
    repository.groups.add(group := Group.objects.create(name="team"))
    answer = submit(admin_client, address(Group, "change", group.pk), repository.groups.clear, name="renamed")
    assert was_refused(admin_client, answer)
    assert (Group.objects.get().name, repository.groups.count()) == ("team", 0)


def test_an_open_user_form_does_not_bring_back_a_superuser(admin_client):
    page = address(User, "change", User.objects.create_superuser("former").pk)
    former = User.objects.filter(username="former")
    assert was_refused(admin_client, submit(admin_client, page, lambda: former.update(is_superuser=False)))
    assert not was_refused(admin_client, submit(admin_client, page, first_name="Changed"))
    assert former.values_list("is_superuser", "first_name").get() == (False, "Changed")


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda repository: repository.choose_privacy(private=True),
        lambda repository: repository.groups.add(Group.objects.create(name="team")),
        lambda repository: Preferences.objects.create(repository=repository, bot="always"),
        lambda repository: RunnerPrice.objects.create(repository=repository, label="*", price=1),
    ],
)
def test_a_repositorys_form_is_refused_after_any_change_to_what_it_shows(repository, admin_client, meanwhile):
    page, change = address(Repository, "change", repository.pk), {"preferences-0-min_runs": 4}
    assert was_refused(admin_client, submit(admin_client, page, lambda: meanwhile(repository), **change))
    assert Preferences.of(repository).min_runs is None
    assert not was_refused(admin_client, submit(admin_client, page, **change))
    assert Preferences.of(repository).min_runs == 4


def test_a_first_group_and_a_first_condition_outlast_a_validation_error(repository, admin_client):
    Preferences.objects.create(repository=repository, fail_on=[])
    page, group = address(Repository, "change", repository.pk), Group.objects.create(name="team")
    stamp = stamp_of(admin_client, page)
    chosen = {"groups": [group.pk], "preferences-0-fail_on": ["cache-miss"]}
    with pytest.raises(AssertionError, match="is no budget"):
        submit(admin_client, page, **chosen, **{"preferences-0-budgets": "20"})
    assert stamp_of(admin_client, page) == stamp
    submit(admin_client, page, **chosen)
    assert (repository.groups.get(), Preferences.of(repository).fail_on) == (group, ["cache-miss"])
