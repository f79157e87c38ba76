import json
from random import Random

import numpy as np
import pytest

from compilewatch.standalone.includes import main
from compilewatch_record import MARK, VERSION
from dashboard.analysis.includes.costs import include_costs
from dashboard.analysis.includes.prices import UnitPrices
from ingest.errors import InputError
from ingest.schema.include_graph import IncludeGraph
from tests.dashboard.includes.projects import HEAVY, SIZES, SOURCES, reached, recorded
from tests.support.builders import TESTS, junit


@pytest.mark.parametrize("seed", range(5, 11))
def test_a_cut_is_worth_what_leaves_when_it_is_really_made(seed):
    """On graphs with cycles, and with lines that some units do not obey."""
    random = Random(seed)
    headers, sources = [f"{at}.h" for at in range(25)], [f"unit{at}.cc" for at in range(40)]
    includes = {file: random.sample(headers, random.randint(0, 2 + seed % 3)) for file in headers + sources}
    includes = {file: [to for to in listed if to != file] for file, listed in includes.items()}
    sizes = {file: random.randint(1, 999) for file in includes}

    def without(graph, unwanted):
        return {file: [to for to in listed if not unwanted(file, to)] for file, listed in graph.items()}

    def lost(includer, header):
        def in_unit(unit):
            if includer not in (None, *reads[unit]) or header not in reads[unit]:
                return 0
            kept = reached(without(obeyed[unit], lambda file, to: to == header and includer in (None, file)), unit)
            return sum(sizes[file] for file in reads[unit] if file not in kept)

        return list(map(in_unit, sources))

    skipped = {unit: random.sample(headers, 3) for unit in sources}
    obeyed = {unit: without(includes, lambda _, to, unit=unit: to in skipped[unit]) for unit in sources}
    reads = {unit: reached(obeyed[unit], unit) for unit in sources}
    edges = {file: {to: line for line, to in enumerate(listed, 1)} for file, listed in includes.items()}
    costs = include_costs(IncludeGraph.of(sizes, edges, reads), UnitPrices(np.ones(40), np.ones(40), 40, 0))

    assert len(costs.lines) == sum(map(len, includes.values()))
    for line in costs.lines:
        leaving = lost(line.file, line.header)
        assert (line.bytes, line.units) == (sum(leaving), np.count_nonzero(leaving))
    for header in costs.headers:
        assert header.bytes == sum(lost(None, header.name))


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    def includes(record, *flags):
        monkeypatch.chdir(tmp_path)
        kept = {key: record[key] for key in ("measurements", "include_graph")}
        (tmp_path / "record.json").write_text(json.dumps({MARK: VERSION} | kept))
        assert main(["record.json", *flags]) == 0
        printed = capsys.readouterr().out
        return json.loads(printed) if flags else printed

    return includes


def seconds_of(found, file, header):
    return next(row["seconds"] for row in found["includes"] if (row["file"], row["header"]) == (file, header))


def test_the_rate_of_a_byte_is_found_beside_the_cost_of_a_sources_own_code(run):
    found = run(recorded(0), "--json")
    assert seconds_of(found, "src/text.h", "<regex>") == pytest.approx(6 * 6, rel=0.01)
    assert seconds_of(found, "src/common.h", "<string>") == 0
    assert [(row["name"], round(row["seconds"])) for row in found["precompile"]] == [("<regex>", 7 * 6 + 10 * 2)]


def test_one_unit_full_of_templates_does_not_set_the_rate(run):
    record = recorded(0)
    record["measurements"][3]["cpu_seconds"] = 600
    assert seconds_of(run(record, "--json"), "src/text.h", "<regex>") == pytest.approx(36, rel=0.1)


def test_traces_set_the_rate_where_they_exist(run):
    record = recorded(0)
    for row in record["measurements"]:
        row |= {"seconds": 2 * row["seconds"], "header_seconds": row["included_bytes"] / 10**6}  # on a busy machine
    assert seconds_of(run(record, "--json"), "src/text.h", "<regex>") == pytest.approx(18, rel=0.01)

    for row in record["measurements"][:8]:
        row["includes"] = ". src/common.h 8\n.. src/text.h 4\n... <regex> 4\n. … 0"
    assert seconds_of(run(record, "--json"), "src/text.h", "<regex>") == pytest.approx(6 * 4 / 2)


def test_a_build_that_the_cache_served_has_sizes_and_says_why_it_has_no_times(run):
    text = run(recorded(0, compiled=[]))
    assert "No unit was seen to compile" in text
    assert "34.3 MB      8  src/common.h:2  src/text.h" in text


def test_a_sources_own_header_is_not_offered_as_a_cut(run):
    includes = HEAVY | {SOURCES[9]: ["src/file_9.h"], "src/file_9.h": ["<regex>"]}
    text = run(recorded(0, includes, sizes=SIZES | {"src/file_9.h": 50}))
    assert "src/file_9.h:1  <regex>" in text
    assert "src/file_9.cpp:1" not in text


def test_a_file_without_includes_is_told_what_to_record(tmp_path):
    (tmp_path / "junit.xml").write_text(junit(TESTS))
    with pytest.raises(InputError, match="Put `compilewatch record --` in front"):
        main([str(tmp_path / "junit.xml")])
