import pytest

from ingest.queues import Queue
from ingest.work import Kind
from ingest.work.kinds import KINDS
from ingest.work.leases import Claims
from tests.ingest.work import pieces


@pytest.fixture(autouse=True)
def handler(monkeypatch):
    for name in list(KINDS):
        monkeypatch.delitem(KINDS, name)
    path = f"{pieces.__name__}.current_handler"
    monkeypatch.setattr(pieces, "current_handler", handler := pieces.Handler(), raising=False)
    monkeypatch.setitem(KINDS, "local", Kind("local", path))
    monkeypatch.setitem(KINDS, "remote", Kind("remote", path, Queue.GITHUB))
    monkeypatch.setitem(KINDS, "comment", Kind("comment", path, Queue.PUBLISHING))
    monkeypatch.setattr(Claims, "last_served", {})
    return handler
