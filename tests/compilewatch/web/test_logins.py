from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.db.models import F
from django.test import Client

PASSWORD = "a long enough password"


@pytest.fixture(autouse=True)
def _maintainer(django_user_model):
    django_user_model.objects.create_user("maintainer", password=PASSWORD, is_staff=True)


def log_in(password, name="maintainer", at="/accounts/login/", forwarded_for=None):
    headers = {"X-Forwarded-For": forwarded_for} if forwarded_for else {}
    return Client().post(at, {"username": name, "password": password}, headers=headers).status_code


def test_logging_in_and_out(client):
    form = {"username": "maintainer", "password": PASSWORD, "next": "https://elsewhere.example/"}
    assert client.post("/accounts/login/", form).url == "/"
    assert client.get("/status/").status_code == 200
    client.post("/accounts/logout/")
    assert client.get("/status/").url == "/accounts/login/?next=/status/"


@pytest.mark.parametrize("at", ["/accounts/login/", "/admin/login/"])
def test_five_failures_lock_both_forms_for_a_while(at):
    assert [log_in("wrong", at=at) for _ in range(5)] == [200, 200, 200, 200, 429]
    assert [log_in(PASSWORD), log_in(PASSWORD, at="/admin/login/")] == [429, 429]
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert log_in(PASSWORD) == 302


def test_behind_a_proxy_only_the_failing_client_is_locked(settings):
    settings.PROXIES = 1
    for claim in range(5):
        log_in("wrong", forwarded_for=f"10.0.0.{claim}, 192.0.2.1:{5000 + claim}")
    assert log_in(PASSWORD, forwarded_for="10.0.0.99, 192.0.2.1") == 429
    assert log_in(PASSWORD, forwarded_for="192.0.2.2") == 302


def test_without_a_proxy_the_header_is_not_believed():
    for claim in range(5):
        log_in("wrong", forwarded_for=f"192.0.2.{claim}")
    assert log_in(PASSWORD, forwarded_for="192.0.2.99") == 429


def test_an_ipv6_network_is_one_client(settings):
    settings.PROXIES = 1
    assert [log_in("wrong", forwarded_for=f"2001:db8::{index}") for index in range(5)][-1] == 429


def test_an_address_that_tries_many_names_is_locked():
    assert [log_in("wrong", name=f"guess{index}") for index in range(50)] == [200] * 49 + [429]


def test_odd_names_and_headers_are_plain_failures(settings):
    settings.PROXIES = 1
    for name in ("x" * 5000, "a\0b", "ﷺ" * 150):
        assert log_in("wrong", name=name, forwarded_for="not an address,") == 200
