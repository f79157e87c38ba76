import subprocess
import sys

import pytest

from tests.dashboard.bot.scenes import SLOWER
from tests.support.builders import TESTS, junit


def test_it_compares_two_files_and_says_how_weak_that_is(product):
    before, after = product.write("a.xml", junit(TESTS)), product.write("b/junit.xml", junit(SLOWER)).parent
    text = product.run("diff", before, after, "--fail-on", "regression", status=1).stdout
    assert text.startswith("### 🔴 Slower: this change costs 1m 24s a run")
    assert "One sample each is weak evidence" in text
    assert "pull request" not in text
    found = product.json("diff", after, before)
    assert (found["verdict"], found["breakdown"]["code"]) == ("improvement", pytest.approx(-84, abs=1))
    assert not (product.folder / "home").exists()


def test_files_with_nothing_in_common_give_no_verdict(product):
    before, after = product.write("a.xml", junit({"test_a": 5})), product.write("b.xml", junit({"test_b": 9}))
    found = product.json("diff", before, after)
    assert (found["verdict"], found["breakdown"]["added"], found["breakdown"]["removed"]) == ("inconclusive", 9, -5)


def test_an_unreadable_side_is_named(product):
    assert "nowhere.xml" in product.run("diff", product.write("a.xml", junit(TESTS)), "nowhere.xml", status=2).stderr


def test_it_loads_no_django(product):
    path = str(product.write("a.xml", junit(TESTS)))
    script = (
        f"import sys; from compilewatch.standalone.diff import main; main([{path!r}] * 2);"
        "sys.exit(bool({'django', 'celery', 'pandas'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
