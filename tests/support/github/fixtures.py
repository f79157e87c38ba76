import pytest

from tests.support.github import GitHub


@pytest.fixture
def github(settings, request):
    """A running stand-in. This process's settings point at it, and so does `product` if the test has one."""
    with GitHub() as stand_in:
        for name, value in stand_in.env.items():
            setattr(settings, name, value)
        if "product" in request.fixturenames:
            request.getfixturevalue("product").env |= stand_in.env
        yield stand_in


@pytest.fixture
def github_app(github, settings, request):
    """The same, with an App's credentials in place of the token."""
    for name, value in github.app_env.items():
        setattr(settings, name, value)
    if "product" in request.fixturenames:
        request.getfixturevalue("product").env |= github.app_env
    return github
