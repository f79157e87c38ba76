import pytest

from tests.system.faults.gates import GatedGitHub

pytest.register_assert_rewrite("tests.system.faults.traffic")


@pytest.fixture(scope="module")
def github():
    with GatedGitHub() as stand_in:
        yield stand_in
