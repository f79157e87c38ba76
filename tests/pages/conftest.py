from tests.evidence.conftest import visitor  # noqa: F401
