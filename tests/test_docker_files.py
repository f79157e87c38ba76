"""What can be checked without a Docker engine. tests/system/faults runs the compose file's commands."""

import tomllib

import yaml

from compilewatch import config
from tests.support.paths import ROOT


def test_the_build_gets_what_the_wheel_needs_and_nothing_else():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {*wheel["packages"], *wheel["force-include"], project["project"]["readme"]}
    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    assert rules[0] == "*"
    assert {rule[1:] for rule in rules if rule[0] == "!"} == needed | {"LICENSE", "pyproject.toml", "requirements.txt"}


def test_every_service_of_ours_is_given_the_shared_servers_and_key():
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    for name in ("web", "worker", "beat"):
        environment = services[name]["environment"]
        assert environment.keys() == {config.SECRET_KEY.name, config.DATABASE_URL.name, config.REDIS_URL.name}
        assert "@postgres/" in environment[config.DATABASE_URL.name]
        assert services[name]["command"][:3] == ["serve", "--only", name]
