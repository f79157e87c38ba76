"""`compilewatch includes` on a real build, in its checkout."""

from tests.support.builds import COMMIT, HEAVY, shell, small_project


def test_it_names_the_line_to_cut_and_counts_edits_from_git(product):
    small_project(product)
    product.write("include/common.h", HEAVY)
    shell(product, COMMIT)
    product.run("record", "--output", "record.json", "--", "make")
    found = product.json("includes", "record.json")
    lines = {(row["file"], row["line"]): row for row in found["includes"]}
    assert (lines["include/common.h", 4]["header"], lines["include/common.h", 4]["units"]) == ("include/util.h", 2)
    assert 0.5 * found["seconds"] < lines["include/common.h", 4]["seconds"] < found["seconds"]
    assert {row["name"]: row["edits"] for row in found["headers"] if row["edits"] is not None} == {
        "include/common.h": 1,
        "include/util.h": 0,
    }
