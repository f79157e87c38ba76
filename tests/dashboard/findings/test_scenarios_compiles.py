"""C++ builds with the recipe's traces, memory and cache outcomes, on runners of any speed."""

import json

import pytest

from ingest.store import load_catalogue
from tests.ingest.formats.inputs import read, zipped
from tests.support.builders import REPO, job, load, pull_job, sha
from tests.support.traces import header, template, trace

pytestmark = pytest.mark.django_db

UNITS = [f"u{number}" for number in range(6)]
STRING = header("<string>", 2)
PLAIN = [header("/r/common.h", 1, STRING), header("<map>", 1)]
HEAVY = [
    header("/r/common.h", 1, STRING, header("/r/util.h", 0.5, header("<regex>", 4), header("<future>", 1))),
    header("<map>", 1),
    template("std::basic_regex<char>::assign", 3),
]


def build(compiled=None, slowness=1.0, memory=True):
    """`compiled` has the spans of each unit that missed the cache."""
    files, log, calls, usage = {}, "# ninja log v5\n", "", ""
    for unit in UNITS:
        name, spans = f"CMakeFiles/geo.dir/src/{unit}.cpp", (compiled or {}).get(unit)
        work = 1.5 + sum(each[2] for each in spans) if spans else 0.05
        log += f"0\t{work * slowness * 1000:.0f}\t0\t{name}.o\t{len(log)}\n"
        calls += f"# /r/src/{unit}.cpp\n{'cache_miss' if spans else 'direct_cache_hit'}\n"
        if spans:
            files[f"{name}.json"] = trace(f"/r/src/{unit}.cpp", *spans, slowness=slowness)
            usage += f'"clang","{name}.o",1,1,{80_000 + 10_000 * work:.0f}\n' * memory
    header_line, *edges = log.splitlines(keepends=True)
    log = header_line + "".join(sorted(edges, key=lambda edge: int(edge.split("\t")[1])))
    results = read(zipped(files | {"log": log, "calls": calls} | ({"usage": usage} if usage else {})))
    assert not results.warnings
    return {"measurements": json.loads(json.dumps(results.to_json()["measurements"]))}


def on_main(*builds):
    return [job(index, name="build", **each) | {"seconds": None} for index, each in enumerate(builds)]


def everywhere(spans):
    return dict.fromkeys(UNITS, spans)


def report(command, head, memory=True):
    """Of a pull request whose base last compiled anything five runs ago."""
    base = on_main(build(everywhere(PLAIN), memory=memory), *[build()] * 5)
    load([*base, pull_job(1, 5, name="build", **head) | {"seconds": None}])
    found = command("report", REPO, "--pull", 1, "--json")
    return found, {finding["type"]: finding for finding in found["findings"]}


@pytest.mark.parametrize("memory", [True, False], ids=["with memory", "traces alone"])
def test_a_heavy_include_is_the_codes_doing_although_everything_slowed(command, memory):
    found, findings = report(command, build(everywhere(HEAVY), memory=memory), memory)

    slower = findings["regression"]
    assert (found["verdict"], slower["cause"], len(slower["names"])) == ("regression", "code", 6)
    assert "common.h now includes util.h → <regex>: +33.0 s in 6 units." in slower["summary"]
    assert "+18.0 s of template instantiation (+18.0 s in std::basic_regex)" in slower["summary"]
    assert (found["breakdown"]["code"], found["breakdown"]["runner"]) == pytest.approx((51, 0), abs=0.5)
    assert ("memory" in findings) == memory


def test_the_traces_show_how_much_of_it_is_a_slow_runner(command):
    found, _ = report(command, build(everywhere(HEAVY), slowness=2))
    assert (found["breakdown"]["code"], found["breakdown"]["runner"]) == pytest.approx((51, 84), abs=0.5)


@pytest.mark.parametrize("compiled", [everywhere(PLAIN), {"u0": PLAIN}], ids=["every unit", "one unit"])
def test_the_same_memory_and_includes_clear_the_code(command, compiled):
    found, findings = report(command, build(compiled, slowness=2.5))

    assert found["verdict"] == "neutral"
    assert not findings.keys() & {"regression", "memory"}
    assert found["breakdown"]["code"] == 0


@pytest.mark.parametrize(
    ("spans", "told"),
    [
        ([*PLAIN, header("<regex>", 6)], "src/u2.cpp now includes <regex>: +6.0 s."),
        ([header("/r/common.h", 7, STRING), PLAIN[1]], "common.h itself takes longer to parse: +6.0 s in 1 unit."),
        ([*PLAIN, template("geo::Grid<3>::fill", 6)], "+6.0 s of template instantiation (+6.0 s in geo::Grid)"),
        (
            [*PLAIN, header("<regex>", 2), template("std::basic_regex<char>", 20)],
            "includes <regex>: +2.0 s. The compiler's traces also",
        ),
        ([header("<regex>", 8)], "src/u2.cpp now includes <regex>: +4.0 s."),
    ],
    ids=[
        "include",
        "header's own text",
        "template",
        "an include that costs most in templates",
        "an include that replaces others",
    ],
)
def test_one_slower_unit_is_told_by_what_grew(command, spans, told):
    _, findings = report(command, build({"u2": spans}))
    assert told in findings["regression"]["summary"]


def test_on_a_branch_one_compile_opens_the_findings_and_one_closes_them(command, visitor):
    builds = [build(everywhere(PLAIN)), *[build()] * 4, build(everywhere(HEAVY)), *[build()] * 3]
    repository = load(on_main(*builds))
    found = {each["type"]: each for each in command("findings", REPO, "--json") if each["type"] != "cache-miss"}

    assert {kind: (each["run"], each["state"], each["cause"]) for kind, each in found.items()} == {
        "regression": (6, "open", "code"),
        "memory": (6, "open", "code"),
    }
    assert "(131.8 MB → 214.8 MB)" in found["memory"]["summary"]
    assert "Peak memory of each compile" in visitor.page(f"findings/{found['memory']['id']}/").text
    assert "std::basic_regex" in visitor.page(f"findings/{found['regression']['id']}/").text
    boxes = visitor.page(f"runs/{repository.runs.get(number=6).pk}/").figures[-1]["data"][0]["labels"]
    assert {"u0.cpp", "common.h", "&lt;regex&gt;", "Templates", "Backend"} <= set(boxes)

    load(on_main(*builds, build(everywhere(PLAIN)), build()))
    states = {each["type"]: each["state"] for each in command("findings", REPO, "--json")}
    assert (states["regression"], states["memory"], "improvement" in states) == ("closed", "closed", False)


def test_compare_and_the_api_name_the_header_too(visitor):
    base = on_main(build(everywhere(PLAIN)), *[build()] * 4, build(everywhere(HEAVY)))
    load([*base, pull_job(1, 4, name="build", **build(everywhere(HEAVY))) | {"seconds": None}])
    named = "common.h now includes util.h → <regex>"
    assert named in visitor.page("compare/", before=sha(0), after=sha(5)).text
    assert named in visitor.page("pulls/1/").text
    for address in ("findings", "pulls/1/report"):
        assert named in str(visitor.get(f"/api/v1/repos/{REPO}/{address}").json())


def test_set_up_warns_of_the_flag_that_switches_ccache_off(visitor):
    refusing = {"tool": "ccache", "hits": 0, "misses": 0, "uncacheable": 6}
    load(on_main(build() | {"caches": [refusing | {"uncacheable_reasons": {"unsupported compiler option": 6}}]}))
    assert "ccache refuses an option in 6 calls" in visitor.page("setup/").text


def test_units_that_stay_slower_with_the_same_work_are_not_the_codes_doing(command):
    def run(slow):
        found = build(everywhere(PLAIN))
        found["measurements"][0]["seconds"] *= 3 if slow else 1
        return found

    load(on_main(*[run(index >= 8) for index in range(13)]))
    (slower,) = [each for each in command("findings", REPO, "--json") if each["type"] == "regression"]
    assert slower["cause"] is None
    assert "did the same work as before" in slower["summary"]


def test_a_units_page_has_its_memory_and_a_headers_its_time_in_each_unit(visitor):
    repository = load(on_main(build(everywhere(HEAVY)), build({"u1": HEAVY}), build()))
    names, stream = load_catalogue(repository).names, repository.streams.get()
    unit, util = (
        visitor.page(f"jobs/{stream.pk}/items/{names.index(name)}/")
        for name in ("CMakeFiles/geo.dir/src/u1.cpp.o", "util.h")
    )

    assert unit.figures[-1]["data"][0]["y"] == [220_000 * 1024] * 2
    assert "std::basic_regex" in unit.text
    assert [figure["data"][0]["y"] for figure in util.figures] == [[33, 5.5], [5.5, 5.5]]
