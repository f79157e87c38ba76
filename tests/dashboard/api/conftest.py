import pytest

from ingest.models import Repository
from tests.dashboard.api.calls import holder_of
from tests.support.builders import REPO


@pytest.fixture
def repository(db):
    return Repository.objects.ensure(REPO)


@pytest.fixture
def ci(repository):
    """A client with the private repository's token."""
    return holder_of(repository)
