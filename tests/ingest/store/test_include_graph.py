import base64
import json
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.errors import InputError
from ingest.models import Job, Repository
from ingest.schema.history_file import export_history
from ingest.schema.include_graph import IncludeChange, IncludeGraph, as_graph, include_changes
from ingest.schema.records import as_job_record
from ingest.store import Origin, each_graph, read_columns, read_graph, store_job, thin_jobs
from tests.support.builders import REPO, job, load


def graph(units, sizes=(), **includes):
    """Each unit reads all that it leads to. A file has 100 bytes, unless it is in `sizes`."""
    edges = {name: {to: line for line, to in enumerate(listed.split(), 1)} for name, listed in includes.items()}
    reads = {unit: [unit] for unit in units}
    for read in reads.values():
        for file in read:
            read += [to for to in edges.get(file, ()) if to not in read]
    return IncludeGraph.of({file: 100 for read in reads.values() for file in read} | dict(sizes), {
        name: to for name, to in edges.items() if any(name in read for read in reads.values())
    }, reads)  # fmt: skip


PLAIN = graph("ab", a="common", b="common <regex>", common="<string>")
HEAVY = graph("ab", {"<regex>": 900}, a="common", b="common <regex>", common="<string> codes", codes="<string> <regex>")


def test_an_include_is_charged_only_with_what_each_unit_did_not_read_before():
    chain = ["common", "codes", "<regex>"]
    assert include_changes(HEAVY, [PLAIN], "ab") == [IncludeChange(True, chain, 2, ["a", "b"], 1100)]
    assert include_changes(PLAIN, [HEAVY], "a") == [IncludeChange(False, chain, 2, ["a"], 1000)]
    assert include_changes(graph("a", a="common <string>", common="<string>"), [PLAIN], "a") == []


def test_each_unit_is_set_against_the_newest_graph_that_has_it():
    def earlier():
        yield graph("a", a="common", common="<string> codes", codes="<regex>")
        yield PLAIN
        raise AssertionError("an older graph was fetched")

    assert include_changes(HEAVY, earlier(), ["a", "b", "link"]) == [
        IncludeChange(True, ["common", "codes"], 2, ["b"], 100)
    ]


def test_of_two_lines_that_lead_to_a_new_file_the_one_in_an_edited_file_is_named():
    after = graph("a", {"z": 120}, a="b z", b="<regex>", z="<regex>")
    assert [change.chain for change in include_changes(after, [graph("a", a="b z")], "a")] == [["z", "<regex>"]]


FILES = st.sampled_from("abcdefghij")


@given(
    st.dictionaries(FILES, st.dictionaries(FILES, st.integers(0, 99))),
    st.dictionaries(st.text("uv", max_size=2), st.lists(FILES, min_size=1)),
)
def test_any_graph_is_unpacked_as_it_was_packed(edges, units):
    found = as_graph(IncludeGraph.of(dict.fromkeys("abcdefghij", 1), edges, units).to_json())
    assert {unit: (found.files[source], found.files_read(unit)) for unit, source in found.sources.items()} == {
        unit: (read[0], sorted(set(read))) for unit, read in units.items()
    }
    for name, included in zip(found.files, found.edges, strict=True):
        assert {found.files[to]: line for to, line in included.items()} == edges.get(name, {})


@pytest.mark.parametrize(
    "damage",
    [
        {"version": 2},
        {"sizes": [1]},
        {"sources": [0, 99]},
        {"exceptions": [[0.5], []]},
        {"files": 3},
        {"units": [1, 2]},
    ],
)
def test_a_damaged_graph_is_refused(damage):
    with pytest.raises(InputError, match="is damaged"):
        as_graph(base64.b64encode(zlib.compress(json.dumps(PLAIN.columns | damage).encode())).decode())


@pytest.mark.django_db
def test_a_graph_is_loaded_exported_and_thinned_with_its_job():
    repository = load([job(0, include_graph=PLAIN.to_json()), job(1), job(2, include_graph=HEAVY.to_json())])
    newest_first = list(Job.objects.order_by("-started").values_list("pk", flat=True))

    exported = [record.to_json().get("include_graph") for record in export_history(repository)]
    assert exported == [PLAIN.to_json(), None, HEAVY.to_json()]
    assert len({len(columns) for columns in read_columns(newest_first).values()}) == 1
    assert list(each_graph(newest_first)) == [HEAVY, PLAIN]
    thin_jobs(newest_first[-1:])
    assert list(each_graph(newest_first)) == [HEAVY]


@pytest.mark.django_db
def test_an_upload_and_a_sync_each_replace_only_their_own_graph():
    def units_after(source, found):
        record = as_job_record(job(0, include_graph=found and found.to_json()))
        return list(read_graph([store_job(Repository.objects.ensure(REPO), record, source).pk]).sources)

    assert units_after(Origin.DIRECT, PLAIN) == ["a", "b"]
    assert units_after(Origin.GITHUB, graph("c")) == ["a", "b", "c"]
    assert units_after(Origin.DIRECT, None) == ["c"]
