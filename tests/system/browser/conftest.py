from tests.dashboard.views.conftest import visitor  # noqa: F401
