import pytest

from ingest.schema.include_graph import IncludeGraph
from tests.support.builders import job, load

GRAPH = IncludeGraph.of({"a.cpp": 300, "a.h": 700}, {"a.cpp": {"a.h": 1}}, {"a.cpp.o": ["a.cpp", "a.h"]}).to_json()
UNIT, HEADER = {"kind": "unit", "name": "a.cpp.o", "seconds": 9}, {"kind": "header", "name": "a.h", "seconds": 4}


@pytest.mark.parametrize(
    ("facts", "advised"),
    [
        ({"measurements": [UNIT, HEADER]}, True),
        ({"measurements": [UNIT, HEADER], "include_graph": GRAPH}, False),
        ({"measurements": [UNIT]}, False),
    ],
    ids=["traced", "recorded", "neither"],
)
def test_only_a_traced_build_with_no_record_is_told_to_make_one(visitor, facts, advised):
    load(job(index, **facts) for index in range(3))
    assert ("Record the build" in visitor.page("savings/").text) == advised
