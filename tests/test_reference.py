"""The reference has an entry for everything public, and none for what is gone."""

import dataclasses
import json
import re

import pytest
from django.core.management import get_commands, load_command_class

from compilewatch import cli, config, urls
from dashboard.api.urls import api
from dashboard.reports import Baseline, Report
from ingest import limits
from ingest.queues import Queue
from ingest.schema import results
from ingest.schema.job_options import OPTIONS
from ingest.schema.metrics import METRICS
from ingest.schema.records import as_job_record
from ingest.schema.validation import DETAILS
from ingest.work.kinds import kinds_in
from tests.support.paths import ROOT

DOCS = ROOT / "docs"
PAGE = (DOCS / "reference.md").read_text("utf-8")
API_PAGE = (DOCS / "api.md").read_text("utf-8")
COMMANDS = sorted({name for name, app in get_commands().items() if app == "compilewatch"} | cli.STANDALONE.keys())


def section(title, page=PAGE):
    return re.search(rf"(?ms)^#+ {title}\n(.*?)(?=^#|\Z)", page)[1]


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
    row = rows("Commands")[name]
    fields = re.findall(r"`(\w+)`", section("An upload's fields", API_PAGE)) if "an upload's fields" in row else []
    options = {f"--{field.replace('_', '-')}" for field in fields if field in OPTIONS}
    assert flags(row) | options == own_flags(name, capsys)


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


def test_every_field_of_a_job_is_explained():
    example = json.loads(re.search(r"(?s)```json\n(.*?)```", section("Job"))[1])
    text = section("JSON") + section("Job") + section("An upload's fields", API_PAGE)
    assert [name for name in as_job_record(example).to_json() if f"`{name}`" not in text] == []


def test_the_apis_description_has_every_field_that_commands_print():
    schemas = api.get_openapi_schema()["components"]["schemas"]
    printed = {
        "Measurement": {*field_names(results.Measurement), *DETAILS, *METRICS} - {"details", "rare"},
        "Cache": field_names(results.Cache),
        "Report": Report().to_json(),
        "Baseline": field_names(Baseline),
    }
    assert [(kind, name) for kind in printed for name in printed[kind] if name not in schemas[kind]["properties"]] == []


def test_the_operations_guide_has_each_kind_of_work_in_its_queues_row():
    guide = (DOCS / "operations.md").read_text("utf-8")
    for queue in Queue:
        tasks = re.search(rf"(?m)^\| `{queue}` \|([^|]*)", guide)[1]
        assert sorted(re.findall(r"`(.*?)`", tasks)) == sorted(kinds_in(queue))


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere_and_every_page_and_picture_is_linked():
    reached, broken = set(), []
    for page in [*ROOT.glob("*.md"), *DOCS.glob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = (page.parent / path).resolve() if path else page
            reached.add(target)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []
    assert set(DOCS.rglob("*.*")) <= reached
