import pytest

from tests.faults.gates import GatedGitHub
from tests.support.server_fixtures import *  # noqa: F403

pytest.register_assert_rewrite("tests.faults.traffic")


@pytest.fixture(scope="module")
def github():
    with GatedGitHub() as stand_in:
        yield stand_in
