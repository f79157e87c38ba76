import io
import json

import pytest

from ingest.errors import InputError
from ingest.models import Job
from ingest.schema.history_file import export_history, load_history
from tests.support.builders import job

pytestmark = pytest.mark.django_db

JOBS = [job(index, {"größe": 1.5}) for index in range(2)]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in JOBS)


@pytest.mark.parametrize(
    "content",
    [LINES.replace("\n", "\r\n\r\n").encode("utf-16"), LINES.replace("\n", "\r").encode("utf-8-sig")],
    ids=["UTF-16", "CR"],
)
def test_a_history_loads_however_it_was_saved(content):
    [repository] = load_history(io.BytesIO(content))
    assert [record.results.measurements[0].name for record in export_history(repository)] == ["größe", "größe"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(JOBS).encode(), "line 1: this is a JSON list"),
        (json.dumps(JOBS[0], indent=2).encode(), "line 1: this JSON is indented"),
        (LINES.encode()[:-9], "line 2 is not one job in JSON"),
        (LINES.encode("cp1252"), "Save it as UTF-8"),
        ((LINES + json.dumps(job(3, seconds={"a": 1}) | {"seconds": float("nan")})).encode(), 'line 3: "seconds"'),
    ],
    ids=["list", "indented", "cut", "cp1252", "NaN"],
)
def test_a_bad_history_stores_nothing_and_says_why(content, cause):
    with pytest.raises(InputError, match=cause):
        load_history(io.BytesIO(content))
    assert not Job.objects.exists()
