import os

import pytest
import requests

from compilewatch.web import hosts

PUBLIC = "compilewatch.example.com"


def test_behind_a_tls_proxy(product, github):
    product.env |= {"COMPILEWATCH_URL": f"https://{PUBLIC}", "DJANGO_SUPERUSER_PASSWORD": "a long password"}
    assert "no issues (0 silenced)" in product.run("check", "--deploy", "--fail-level", "WARNING").stdout
    product.run("createsuperuser", "--noinput", "--username", "admin", "--email", "admin@example.com")
    with product.serve() as server:

        def get(path, **headers):
            return server.get(path, headers=headers, allow_redirects=False)

        assert get("/healthz", Host="10.1.2.3:8000", **{"X-Forwarded-Proto": "http"}).text == "ok\n"
        assert "COMPILEWATCH_URL" in get("/", Host="elsewhere.example").text
        plain = get("/status/", Host=PUBLIC, **{"X-Forwarded-Proto": "http"})
        assert plain.headers["Location"] == f"https://{PUBLIC}/status/"

        # The barest proxy: it passes on neither the host nor the scheme.
        form = get("/accounts/login/")
        assert "Strict-Transport-Security" in form.headers
        csrf = form.cookies["csrftoken"]
        logged_in = requests.post(
            f"{server.url}/accounts/login/",
            {"username": "admin", "password": "a long password", "csrfmiddlewaretoken": csrf},
            headers={"Origin": f"https://{PUBLIC}", "Cookie": f"csrftoken={csrf}"},
            allow_redirects=False,
            timeout=30,
        )
        assert {cookie.name: cookie.secure for cookie in logged_in.cookies}["sessionid"]


@pytest.mark.parametrize(
    ("listening_on", "setting", "allowed"),
    [
        (["Build.lan", "192.0.2.7"], {}, ["build.lan", "192.0.2.7"]),
        (["2001:db8::1"], {"COMPILEWATCH_ALLOWED_HOSTS": "a.lan,b.lan"}, ["a.lan", "b.lan", "[2001:db8::1]"]),
        (["0.0.0.0"], {}, ["*"]),
        (["0.0.0.0"], {"COMPILEWATCH_URL": "HTTPS://CI.example.com:443/"}, ["ci.example.com"]),
    ],
)
def test_serve_answers_to_the_host_it_listens_on(monkeypatch, listening_on, setting, allowed):
    monkeypatch.setattr(os, "environ", dict(setting))
    hosts.allow_in_children(*listening_on)
    assert hosts.allowed_hosts(hosts.public_url()) == ["127.0.0.1", "localhost", "[::1]", *allowed]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("COMPILEWATCH_URL", PUBLIC),
        ("COMPILEWATCH_URL", f"https://{PUBLIC}/ci"),
        ("COMPILEWATCH_ALLOWED_HOSTS", f"{PUBLIC}:8000"),
        ("COMPILEWATCH_PROXIES", "yes"),
        ("COMPILEWATCH_WORKERS", "0"),
        ("DATABASE_URL", "mysql://user:hunter2@127.0.0.1/ci"),
        ("DATABASE_URL", "postgresql://user:hunter2@127.0.0.1"),
        ("DATABASE_URL", "postgresql://user:hunter2/#@127.0.0.1/ci"),
        ("REDIS_URL", "redis://:hunter2@127.0.0.1/first"),
        ("GITHUB_APP_ID", "12"),
        ("GITHUB_TOKEN", "Bearer hunter2"),
        ("GITHUB_TOKEN_FILE", "missing"),
    ],
)
def test_a_bad_setting_stops_the_start_and_is_named(product, github, name, value):
    product.env[name] = value
    said = product.run("serve", "--port", "0", status=2).stderr
    assert name in said
    assert "hunter2" not in said
