"""Names are rendered as GitHub would, and nothing that GitHub acts on may stand outside a code span."""

import re
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.analysis.finding_types import TYPES
from dashboard.reports import Baseline, JobReport, Report, to_markdown
from tests.dashboard.bot.scenes import BASE, main_history, render
from tests.support.builders import REPO, load, pull_job

PIECES = [
    *"`|\\*_~$[]()<>&# \n\r\t\x1b\u202e\u2028.,:",
    *("``", "```", "</details>", "<img src=x>", "<!--", "@acme/everyone", "#12", "GH-12", ":tada:", "&lt;", "a"),
    *("https://evil.example", "www.evil.example", "![x](y)", "\n# big", "\n/approve", "\\|"),
]
OUR_TAGS = {"h3", "h4", "p", "strong", "code", "ul", "li", "blockquote", "details", "summary", "sub"}
OUR_TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}


def report_with(name, *, jobs=2, findings=3, items=3):
    rows = [
        {"item": n, "name": f"{name}{n}", "before": 1.0, "after": 9.0, "params": {"k": name}, "note": name}
        for n in range(items)
    ]
    shared = {
        "workflow": "",
        "state": "open",
        "cause": "code",
        "job": name,
        "seconds_lost": 8.0,
        "url": None,
        "items": rows,
    }
    shared |= {"names": [row["name"] for row in rows], "advice": f"Try `git log` or {name}."}
    shared |= {"summary": f"Time rose in {name}0 and {name}1 when {name} went from {name}: {name}"}
    kinds = ("regression", "failure", "graph-breaks") * findings
    found = [
        shared | {"type": kind, "title": TYPES[kind].title, "inherited": inherited, "flaky": flaky}
        for kind in kinds[:findings]
        for inherited, flaky in ((False, False), (True, False), (False, True))
    ]
    baseline = Baseline("a" * 40, pinned=True, branch=name, note=name)
    parts = [
        JobReport(
            f"{name}{n}",
            "regression",
            1,
            9,
            {"code": 8},
            found,
            rows,
            [f"Job {n} is {name}."],
            baseline,
            wall_before=2,
            wall_after=9,
        )
        for n in range(jobs)
    ]
    return Report(parts, REPO, 1, "b" * 40, running=[name] * jobs, outdated=parts, without_data=[name] * jobs)


def structure(html):
    return [tag for tag in re.findall(r"</?(\w+)", html) if tag != "code"]


def assert_stays_text(markdown):
    html = render(markdown).removesuffix("<!-- compilewatch report -->")
    assert set(structure(html)) <= OUR_TAGS
    outside = unescape(re.sub(r"<[^>]*>", " ", re.sub(r"<code>[^<]*</code>", " ", html)))
    assert not re.search(r"[@<`$]|#\d|GH-\d|://|www\.|:\w+:", outside)
    assert all(character.isprintable() or character == "\n" for character in markdown)
    return html


PLAIN_STRUCTURE = structure(render(to_markdown(report_with("plain"))))


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join))
def test_no_name_changes_the_shape_of_the_comment(name):
    assert structure(assert_stays_text(to_markdown(report_with(name)))) == PLAIN_STRUCTURE


@pytest.mark.parametrize("piece", ["x", "`", "|", "𝕏", "@ ", "`a` "])
@pytest.mark.exhaustive
def test_the_longest_report_fits(piece):
    assert len(to_markdown(report_with(piece * 3000, jobs=30, findings=12, items=30)).encode()) <= 65_535


@pytest.mark.exhaustive
def test_3000_changed_tests_fit_and_keep_their_names(command):
    usual = {f"test_{index}[`|</details><img src=x> @acme/everyone {'x' * 120}]": 10.0 for index in range(6500)}
    slower = usual | dict.fromkeys(list(usual)[:3000], 30.0)
    load([*main_history(usual)[-6:], pull_job(1, BASE, slower)])
    text = command("report", REPO, "--pull", 1).strip()
    assert len(text) < 65_536
    html = assert_stays_text(text)
    assert "20 of the 3,000 items" in html
    assert "[`|&lt;/details&gt;&lt;img src=x&gt; @acme/everyone xxx" in html
