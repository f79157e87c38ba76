from tests.dashboard.includes.projects import HEAVY, PLAIN, SIZES, SOURCES, cached_history, recorded
from tests.dashboard.savings.histories import build
from tests.dashboard.views.test_every_page import HOSTILE
from tests.support.builders import load


def test_the_page_prices_each_unit_by_its_latest_real_compile(visitor):
    load(cached_history())
    page = visitor.page("headers/")
    assert "A full build of 12 units takes 1m 44s of CPU time" in page.text
    assert page.rows("Includes to cut")[0] == ["src/common.h:2", "src/text.h", "8", "34.3 MB", "36.0 s"]
    edited = visitor.page("headers/", sort="-edit_seconds").rows("All headers")[0]
    assert edited[:1] + edited[-3:] == ["src/common.h", "1m 25s", "2", "21.3 s"]
    assert [row["name"] for row in visitor.csv("headers.csv", q="rare")] == ["src/rare.h"]


def test_partial_builds_change_the_last_whole_one(visitor):
    readers = SOURCES[:8]
    load([recorded(0), recorded(1, PLAIN, sources=readers), recorded(2, PLAIN, sources=SOURCES[-1:])])
    assert "A full build of 12 units" in visitor.page("headers/").text
    assert {row["header"] for row in visitor.csv("headers/includes.csv") if row["file"] == "src/common.h"} == {
        "<string>"
    }


def test_a_deleted_unit_no_longer_counts(visitor):
    load([recorded(0), recorded(1, sources=SOURCES[:-1])])
    assert "src/rare.h" not in visitor.page("headers/").text


def test_a_finding_links_to_its_headers_and_their_pages_mark_it(visitor):
    repository = load(recorded(index, HEAVY if index >= 8 else PLAIN) for index in range(14))
    address = repository.findings.get(type="regression").get_absolute_url()
    finding = visitor.page(address)
    assert finding.rows("Inside the compile")[0][0] == "src/common.h:2 → src/text.h → <regex>"
    for name in ("src/common.h", "<regex>"):
        header = visitor.page(finding.link(name))
        [marks] = [trace for trace in header.figures[0]["data"] if trace.get("name") == "Finding"]
        assert address in marks["customdata"]
    assert [row[0] for row in header.rows("Included by")] == ["src/text.h:1", "src/file_0.cpp:2", "src/file_1.cpp:2"]
    assert [round(size / 10**6) for size in header.figures[0]["data"][0]["y"]] == [16] * 8 + [64] * 6
    assert "Findings that name it" not in visitor.page(visitor.page("headers/").link("src/rare.h")).text


def test_a_project_with_only_traces_is_told_what_a_record_would_give(visitor):
    record = build(0)
    record["measurements"].append({"kind": "header", "name": "src/common.h", "seconds": 90, "units": 24})
    stream = load([record]).streams.get()
    page = visitor.page("headers/")
    assert "Clang's traces do not say which include to cut" in page.text
    assert "compilewatch record --" in page.text
    assert visitor.page(f"headers/{stream.pk}/", name="src/common.h").figures[0]["data"][0]["y"] == [3.75]


def test_odd_names_stay_text_and_odd_addresses_break_nothing(visitor):
    load([recorded(0, HEAVY | {"src/rare.h": [HOSTILE]}, sizes=SIZES | {HOSTILE: 10**7})])
    listed = visitor.page("headers/")
    for page in (listed, visitor.page(listed.link("onerror"))):
        assert HOSTILE in page.text
        assert page.tree.xpath("//main//img | //main//b") == []
    for odd in ("\0", "-", "9" * 30, "-edits", "--name"):
        visitor.page("headers/", sort=odd, q=odd, page=odd, stream=odd)
