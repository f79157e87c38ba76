from tests.dashboard.api.conftest import ci, repository  # noqa: F401
from tests.support.server_fixtures import *  # noqa: F403
