from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from ingest.models import Token
from tests.support.builders import REPO, TESTS, junit, sha

BASE = f"/api/v1/repos/{REPO}"


def holder_of(repository):
    return Client(headers={"Authorization": f"Bearer {Token(repository=repository).issue()}"})


def upload(client, files=None, to=BASE, **fields):
    files = {"junit.xml": junit(TESTS).encode()} if files is None else files
    parts = [SimpleUploadedFile(name, content) for name, content in files.items()]
    given = {name: value for name, value in ({"sha": sha(0), "job": "test"} | fields).items() if value is not None}
    return client.post(f"{to}/jobs", {"files": parts} | given)
