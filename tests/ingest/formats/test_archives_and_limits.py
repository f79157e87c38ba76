import gzip
import zipfile

import pytest

from ingest import limits
from ingest.formats.reading import Reading
from tests.ingest.formats.inputs import case, job_log, junit, read, reader_of, rows, tarred, zipped

REPORT = junit(case("a"), case("b"))
OTHER = junit(case("other"))
LONG = junit(*(case(f"test_{n}", str(n)) for n in range(5_000)))


def nested(depth):
    if not depth:
        return REPORT
    return zipped({"inner": nested(depth - 1)}) if depth % 2 else tarred({"inner": nested(depth - 1)}, "w:gz")


@pytest.mark.parametrize(
    "packed",
    [
        gzip.compress(REPORT.encode()),
        tarred({"./a/r.xml": REPORT, "./a/._r.xml": b"\0\5\26\7"}, "w:gz"),
        zipped({"a/": "", "a/r.tar": tarred({"r": REPORT}), "__MACOSX/a/r.tar": b"\0\0\0"}),
        zipped({"../../r.xml": REPORT}, zipfile.ZIP_STORED),
        nested(limits.MAX_ARCHIVE_DEPTH),
    ],
    ids=["gzip", "tar.gz", "tar in zip", "odd path", "deepest"],
)
def test_an_archive_gives_what_its_files_would(packed):
    assert read(packed) == read(REPORT)


@pytest.mark.parametrize(
    "packed",
    [gzip.compress(LONG.encode()), tarred({"r": LONG}), zipped({"r": LONG}), zipped({"r": LONG}, zipfile.ZIP_STORED)],
    ids=["gzip", "tar", "zip", "stored"],
)
def test_a_cut_archive_gives_what_it_holds(packed):
    results = read(packed[: len(packed) // 2])
    assert 1_000 < len(results.measurements) < 5_000
    assert rows(results) == rows(read(LONG))[: len(results.measurements)]
    assert any("cut short" in warning for warning in results.warnings)


def test_a_zip_without_its_table_of_contents_gives_every_member():
    packed = zipped({"photo.png": bytes(range(256)) * 2_000, "a.xml": REPORT, "b.xml": OTHER})
    assert len(read(packed[:-30]).measurements) == 3


def test_a_bad_member_costs_only_itself_and_is_named():
    results = read(
        **{"a.zip": zipped({"deep.xml": "<testsuite>" * 500, "good.xml": REPORT, "x.png": b"\x89PNG\0\0\0"})}
    )
    assert len(results.measurements) == 2
    assert [warning.partition(":")[0] for warning in results.warnings] == ["a.zip/deep.xml", "a.zip/x.png"]


PADDED = REPORT + " " * 20_000
PAST_A_LIMIT = {
    "declared size": ("MAX_UNPACKED_BYTES", 10_000, zipped({"a": REPORT, "b": PADDED})),
    "yielded size": ("MAX_UNPACKED_BYTES", 10_000, gzip.compress(PADDED.encode())),
    "size across levels": ("MAX_UNPACKED_BYTES", 30_000, zipped(dict.fromkeys("ab", zipped({"r": PADDED})))),
    "packing ratio": ("UNPACKED_ALLOWANCE_BYTES", 0, gzip.compress(PADDED.encode() + b" " * 10**6)),
    "plain size": ("MAX_UNPACKED_BYTES", 10_000, PADDED),
    "files in a zip": ("MAX_FILES_PER_ARCHIVE", 2, zipped(dict.fromkeys("abc", REPORT))),
    "files in a tar": ("MAX_FILES_PER_ARCHIVE", 2, tarred(dict.fromkeys("abc", REPORT))),
    "nesting": ("MAX_ARCHIVE_DEPTH", 2, nested(3)),
    "XML depth": ("MAX_XML_DEPTH", 5, junit(case(), "<a>" * 5)),
    "XML tag": ("MAX_XML_TAG_BYTES", 1_000, junit(case(), case("x" * 10**6))),
    "document": ("MAX_DOCUMENT_BYTES", 10, '[{"name": "a", "seconds": 1}]'),
    "items": ("MAX_ITEMS_PER_JOB", 3, zipped(dict.fromkeys("ab", REPORT))),
    "caches": ("MAX_CACHES_PER_JOB", 1, job_log("Cache restored from key: a", "Cache restored from key: b")),
}


@pytest.mark.parametrize(("limit", "value", "content"), PAST_A_LIMIT.values(), ids=PAST_A_LIMIT)
def test_an_input_past_a_limit_is_named_and_gives_nothing(limit, value, content, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    results = read(big=content, other=OTHER)
    assert (rows(results), results.caches) == (rows(read(OTHER)), [])
    [warning] = results.warnings
    assert warning.startswith("big")
    assert "the limit of" in warning


@pytest.mark.parametrize("pack", [bytes, lambda inner: zipped({"inner.gz": inner})], ids=["gzip", "gzip in zip"])
def test_a_bomb_is_refused_before_the_readers_work_through_it(pack, monkeypatch):
    checks = []
    monkeypatch.setattr(Reading, "check_size", lambda reading: checks.append(reading))
    monkeypatch.setattr(limits, "UNPACKED_ALLOWANCE_BYTES", 50 * limits.MIB)
    [warning] = read(pack(gzip.compress(b"<testsuite>") + gzip.compress(b"<a/>" * limits.MIB) * 20)).warnings
    assert "times its size" in warning
    assert len(checks) < 100  # of the 200 chunks that fit in the allowance


def test_an_archive_that_only_looks_like_a_bomb_is_read_whole():
    padded = junit(case("a"), " " * 10**7, *(case(str(hash((n, n)))) for n in range(20_000)))
    assert read(gzip.compress(padded.encode())) == read(zipped({"r": padded})) == read(padded)


def test_entities_are_never_expanded():
    reader = reader_of('<!DOCTYPE x [<!ENTITY e "text">]><testsuite><testcase name="&e;"/></testsuite>')
    assert not reader.readable
    assert "entities" in reader.results().warnings[0]


def test_a_long_line_or_name_costs_only_itself():
    log = job_log("x" * (limits.MAX_LINE_BYTES + 1), "a.py::b PASSED")
    results = read(log, junit(case("n" * (limits.MAX_NAME_CHARS + 1)), case()))
    assert [test.name for test in results.measurements] == ["t", "a.py::b"]
    assert ["the limit of" in warning for warning in results.warnings] == [True, True]


def test_thousands_of_skipped_files_do_not_hide_a_fault():
    warnings = read(zipped({f"{n}.txt": "text" for n in range(1_000)} | {"z.xml": "<testsuite><testca"})).warnings
    assert len(warnings) <= limits.MAX_WARNINGS_PER_JOB
    assert "z.xml" in warnings[0]
    assert "more files" in warnings[-1]


def test_readers_join_and_can_be_asked_again():
    log, artifacts = reader_of(job_log("t.py::a FAILED", "FAILED t.py::a - Boom")), reader_of(junit(case("t.py::a")))
    before = artifacts.results()
    log.absorb(artifacts)
    assert log.results() == log.results()
    assert [test.details for test in log.results().measurements] == [{"message": "Boom"}]
    assert artifacts.results() == before


def test_a_log_with_too_many_caches_still_gives_its_tests():
    restores = (f"Cache restored from key: {n}" for n in range(2 * limits.MAX_CACHES_PER_JOB))
    results = read(job_log(*restores, "a.py::b PASSED"))
    assert (len(results.caches), len(results.measurements)) == (limits.MAX_CACHES_PER_LOG, 1)
    assert ["the limit of" in warning for warning in results.warnings] == [True]


@pytest.mark.parametrize("line", ["running 1 test", "--- PASS: TestA (0.00s)", "   Compiling app v1.0.0"])
def test_what_a_reader_holds_back_counts_toward_the_limit(line, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ITEMS_PER_JOB", 2)
    assert "more measurements than the limit" in read(f"{line}\n" * 3).warnings[0]


def test_a_log_of_too_many_jobs_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_JOBS_PER_LOG", 2)
    log = "".join(f"job {n}\tBuild\t2026-01-02T03:04:05.1234567Z make\n" for n in range(3))
    assert "more jobs than the limit of 2" in read(log).warnings[0]
