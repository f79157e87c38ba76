"""A PostgreSQL and a Redis that tests may break, whichever database the rest of the suite runs on."""

import pytest

from tests.support.product import Product
from tests.support.programs import missing
from tests.support.servers import MissingProgramError, Postgres, Redis

__all__ = ["on_postgres", "postgres", "redis_server"]


def _started(server_class):
    try:
        server = server_class()
    except MissingProgramError as error:
        missing(str(error))
    with server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    yield from _started(Postgres)


@pytest.fixture(scope="session")
def redis_server():
    yield from _started(Redis)


@pytest.fixture
def on_postgres(tmp_path, postgres):
    """An installation with a new database on PostgreSQL."""
    return Product(tmp_path / "on-postgres", DATABASE_URL=postgres.new_database())
