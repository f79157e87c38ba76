import pytest

from tests.support.visitor import Visitor


@pytest.fixture
def visitor(client, db):
    return Visitor(client)
