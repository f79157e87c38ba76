from tests.support.fixtures import *  # noqa: F403
from tests.support.github.fixtures import *  # noqa: F403
