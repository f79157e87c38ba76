import os

import pytest

from compilewatch.web import hosts

PUBLIC = "compilewatch.example.com"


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
