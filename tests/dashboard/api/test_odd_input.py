"""No request, however odd, ends in a server error. Run these on PostgreSQL too, which refuses more than SQLite."""

import re
from urllib.parse import quote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dashboard.api.uploads import FIELDS
from ingest.models import Upload
from ingest.work import finish
from tests.dashboard.api.calls import BASE, holder_of
from tests.support.builders import TESTS, job, junit, load, sha

seeded = settings(
    max_examples=80, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
NASTY = [b"", b"\0", b"a\0b", b"\xff\xfe", b"\xed\xa0\x80", b"-1", b"nan", b"1e999", b"%", "٣²".encode(), b"x" * 400]
NUMBERS = [b"0", b"1", b"2147483648", b"9223372036854775807", b"9223372036854775808", b"9" * 5000]
values = st.sampled_from(NASTY + NUMBERS) | st.binary(max_size=12) | st.text(max_size=12).map(str.encode)


@pytest.fixture
def repository(db):
    return load([job(0), job(1)], private=True)


@pytest.mark.exhaustive
def test_every_parameter_takes_every_nasty_value(repository, ci):
    [stream], stored = repository.streams.all(), repository.runs.first().jobs.get()
    sound = {"owner": "acme", "repo": "app", "stream_id": stream.pk, "job_id": stored.pk}
    tried = set()
    for path, operations in ci.get("/api/v1/openapi.json").json()["paths"].items():
        arguments = {name: sound.get(name, 1) for name in re.findall(r"{(\w+)}", path)}
        for name in {parameter["name"] for parameter in operations["get"]["parameters"]} - tried:
            tried |= {name} & {"owner", "repo", "page", "per_page"}  # the same code on every route
            for text in map(quote, NASTY + NUMBERS):
                odd = path.format(**arguments | {name: text}) + ("" if name in arguments else f"?{name}={text}")
                answer = ci.get(odd)
                assert answer.status_code in (200, 403, 404, 422), odd
                assert answer.status_code == 200 or isinstance(answer.json()["detail"], str)


def post(client, body):
    return client.generic("POST", f"{BASE}/jobs", body, "multipart/form-data; boundary=edge")


def multipart(fields, file_name=b"junit.xml", report=None):
    parts = [(f'name="{name}"'.encode(), value) for name, value in fields.items()]
    parts.append((b'name="files"; filename="%b"' % file_name, report or junit(TESTS).encode()))
    return (
        b"".join(b"--edge\r\nContent-Disposition: form-data; %b\r\n\r\n%b\r\n" % part for part in parts) + b"--edge--"
    )


def check_outcome(answer, repository):
    assert answer.status_code in (202, 400, 422)
    if answer.status_code == 202:
        finish(repository.work.filter(kind="upload"))
        assert Upload.objects.get(pk=answer.json()["id"]).state in ("stored", "refused")


@seeded
@given(st.dictionaries(st.sampled_from([*FIELDS, "other\0"]), values, max_size=2), values)
@pytest.mark.exhaustive
def test_odd_fields_and_file_names_are_stored_or_named(repository, fields, file_name):
    sound = {"sha": sha(9).encode(), "job": b"test"}
    check_outcome(post(holder_of(repository), multipart(sound | fields, b"r" + file_name)), repository)


@seeded
@given(st.integers(0, 260), st.integers(0, 30), values | st.sampled_from([b"; filename*=hex''%ff", b"\r\n"]))
@pytest.mark.exhaustive
def test_a_damaged_body_is_stored_or_refused(repository, start, length, noise):
    body = multipart({"sha": b"abc", "job": b"test"}, report=junit({"test_a": 1}).encode())
    check_outcome(post(holder_of(repository), body[:start] + noise + body[start + length :]), repository)
