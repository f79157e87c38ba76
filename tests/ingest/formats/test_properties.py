import gzip
from collections import Counter
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.formats.files import source
from tests.ingest.formats.inputs import assert_storable, job_log, junit, one_of_each, read, rows, seeded, tarred, zipped
from tests.ingest.formats.test_caches import RESTORES
from tests.ingest.formats.test_whole_jobs import whole_run

FILES = one_of_each()
SEEDS = [text.encode() for text in FILES.values()] + [
    whole_run().encode(),
    zipped(FILES),
    tarred({"r": FILES["report.xml"]}),
]
SAVED = {
    "BOM": lambda text: text.removeprefix("\ufeff").encode("utf-8-sig"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a BOM": lambda text: text.removeprefix("\ufeff").encode("utf-16-be"),
    "CR": lambda text: text.replace("\n", "\r"),
    "blank lines first": lambda text: "\r\n\r\n" + text,
    "no last line break": str.rstrip,
    "coloured lines": lambda text: "".join(f"\x1b[32m{line}\x1b[0m\n" for line in text.splitlines()),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_every_format_reads_the_same_however_it_was_saved(save):
    for name, text in FILES.items():
        clean = read(text)
        assert (clean.measurements or clean.caches) and not clean.warnings, name  # noqa: PT018
        assert read(save(text)) == clean, name


@seeded
@given(st.sampled_from(SEEDS), st.data())
def test_damage_never_raises_or_gives_what_cannot_be_stored(content, data):
    start = data.draw(st.integers(0, len(content)))
    insert = data.draw(st.binary(max_size=4) | st.sampled_from([b"\0", b"-", b"9" * 30, b"NaN", b"\\ud800", b"e999"]))
    assert_storable(read(content[:start] + insert + content[start + data.draw(st.sampled_from([0, 1, 10**6])) :]))


names = st.text(st.characters(categories=["L", "N", "P", "S"], exclude_characters="\ufffd"), min_size=1)


@seeded
@given(st.lists(st.tuples(names, st.floats(0, 10**6)), max_size=5))
def test_any_name_and_time_survives_junit(tests):
    report = junit(*(f'<testcase name={quoteattr(name)} time="{seconds}"/>' for name, seconds in tests))
    assert rows(read(report)) == [(name, "passed", seconds) for name, seconds in tests]


@pytest.mark.parametrize("shift", range(0, 120, 7))
def test_where_a_chunk_ends_changes_nothing(shift):
    tail = "größe (a.B)\r\nA docstring ... ok\r\n" + FILES["ccache-4.14.sv.txt"]
    assert read("." * (source.CHUNK_BYTES - shift) + "\n" + tail) == read(tail)


PREFIXES = {
    "gh": "build\tRun tests\t2026-01-02T03:04:05.1234567Z ",
    "GitLab": "2026-01-02T03:04:05.123456Z 01O ",
    "Jenkins": "[2026-01-02T03:04:05.123Z] ",
    "Jenkins' console": "03:04:05  ",
    "TeamCity": "[03:04:05] :\t [Step 1/2] ",
    "Buildkite": "\x1b_bk;t=1767323045000\x07",
    "docker compose": "tests-1  | ",
    "docker build in a job": "2026-01-02T03:04:05.1234567Z #12 3.456 ",
}


@pytest.mark.parametrize("prefix", PREFIXES.values(), ids=PREFIXES)
def test_what_a_ci_service_puts_before_each_line_changes_nothing(prefix):
    for name in (
        name for name in FILES if name.endswith(".txt") and not name.startswith(("ninja", "setup_gradle", "trx"))
    ):
        logged = "".join(f"{prefix}{line}\n" for line in FILES[name].splitlines())
        assert read(logged).to_json() == read(FILES[name]).to_json(), name


LOG_LINES = sorted(
    {line for name, text in FILES.items() if name.endswith((".txt", ".log")) for line in text.splitlines()}
    | {line for lines, _ in RESTORES.values() for text in lines for line in text.splitlines()}
)


@seeded
@given(st.lists(st.sampled_from(LOG_LINES), max_size=60))
def test_tools_may_interleave_their_lines_in_any_order(lines):
    assert_storable(read(job_log(*lines)))


TOOLS = ["cargo-test", "nextest", "go", "go-verbose", "maven", "gradle", "bazel", "buildx", "pytorch", "vllm", "dynamo"]
TOOLS += ["swift", "xcbeautify", "dotnet", "meson-1.0", "ctest-last-test"]


def figures(results):
    return [(item.name, item.outcome, item.seconds, item.compile_seconds) for item in results.measurements]


@settings(seeded, max_examples=30)
@given(st.lists(st.sampled_from(TOOLS), min_size=2, max_size=5))
def test_a_tool_gives_the_same_whatever_ran_in_the_steps_before_it(tools):
    steps = [f"##[group]Run make\n##[endgroup]\n{FILES[f'{tool}.txt']}" for tool in tools]
    assert Counter(figures(read("".join(steps)))) == Counter(row for step in steps for row in figures(read(step)))
