import os

import pytest

from compilewatch.web import hosts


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
