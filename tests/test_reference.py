"""The reference has an entry for everything public, and none for what is gone."""

import dataclasses
import json
import re
from pathlib import Path

import pytest
from django.core.management import get_commands, load_command_class

from compilewatch import cli, config, urls
from dashboard.analysis.finding_types import TYPES
from dashboard.analysis.model.events import CAUSES, PARTS
from dashboard.api.findings import Finding
from dashboard.reports import Baseline, Report
from ingest import limits
from ingest.queues import Queue
from ingest.schema import results
from ingest.schema.kinds import KINDS
from ingest.schema.metrics import METRICS
from ingest.schema.records import as_job_record
from ingest.schema.validation import DETAILS
from ingest.work.kinds import kinds_in

PAGE = (Path(__file__).parents[1] / "docs/reference.md").read_text("utf-8")
COMMANDS = sorted({name for name, app in get_commands().items() if app == "compilewatch"} | cli.STANDALONE.keys())


def section(title):
    return re.search(rf"(?ms)^#+ {title}\n(.*?)(?=^#|\Z)", PAGE)[1]


def rows(title):
    """By the first word that a row quotes."""
    return {row[1]: row[0] for row in re.finditer(r"(?m)^\| `([^ `]+).*", section(title))}


def flags(text):
    return set(re.findall(r"--[a-z-]+", text))


def own_flags(name, capsys):
    if name in cli.STANDALONE:
        with pytest.raises(SystemExit):
            cli._run([name, "--help"])
        text = capsys.readouterr().out
    else:
        text = load_command_class("compilewatch", name).create_parser("compilewatch", name).format_usage()
    return flags(text) - {"--help", "--no-color", "--force-color"}


def test_every_command_has_a_row_and_a_line_in_the_usage():
    assert sorted(rows("Commands")) == COMMANDS
    assert sorted(re.findall(r"(?m)^  (\w+) ", cli.USAGE)) == COMMANDS


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_row_has_its_flags(name, capsys):
    assert flags(rows("Commands")[name]) == own_flags(name, capsys)


def test_every_setting_has_a_row_with_its_default():
    declared = {value.name: value.default for value in vars(config).values() if isinstance(value, config.Setting)}
    documented = rows("Settings")
    assert documented.keys() == declared.keys()
    for name, default in declared.items():
        assert not default or documented[name].split("|")[2].strip("` ") == default


def test_every_route_has_a_row():
    routes = {f"/{route.pattern}" for route in urls.urlpatterns}
    assert [route for route in routes if f"`{route}`" not in section("Routes") and "<" not in route] == []


def test_the_table_of_limits_has_a_row_for_each():
    units = {"MiB": limits.MIB, "GiB": limits.GIB, "days": 86_400, "": 1}
    cells = re.findall(r"(?m)^\|[^|]*\| ([\d,]+) ?(\w*) \|", section("Limits"))
    stated = [int(number.replace(",", "")) * units[unit] for number, unit in cells]
    for name, value in vars(limits).items():
        if name.isupper() and name not in ("MIB", "GIB"):
            assert value in stated, name
            stated.remove(value)


def field_names(*classes):
    return {spec.name for kind in classes for spec in dataclasses.fields(kind)}


def test_every_json_field_and_value_is_explained():
    example = json.loads(re.search(r"(?s)```json\n(.*?)```", section("Job"))[1])
    measured = {*field_names(results.Measurement, results.Cache), *DETAILS, *METRICS} - {"details", "rare"}
    words = {
        "Results": {*results.Results().to_json(), *measured, *KINDS, *results.OUTCOMES},
        "Job": as_job_record(example).to_json().keys() - results.Results().to_json().keys(),
        "Finding": {*Finding.model_fields, *TYPES, *CAUSES},
        "Report": {*Report().to_json(), *field_names(Baseline), *PARTS},
    }
    assert [(title, word) for title in words for word in words[title] if f"`{word}`" not in section(title)] == []


def test_the_operations_guide_has_each_kind_of_work_in_its_queues_row():
    guide = (Path(__file__).parents[1] / "docs/operations.md").read_text("utf-8")
    for queue in Queue:
        tasks = re.search(rf"(?m)^\| `{queue}` \|([^|]*)", guide)[1]
        assert sorted(re.findall(r"`(.*?)`", tasks)) == sorted(kinds_in(queue))
