import os

import pytest


def missing(reason):
    """Skips the test, unless TEST_REQUIRE_ALL says that every program should be there, as .ci/run does."""
    (pytest.fail if os.environ.get("TEST_REQUIRE_ALL") else pytest.skip)(reason)
