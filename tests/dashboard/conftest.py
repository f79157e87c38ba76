import pytest

from tests.dashboard.bot.scenes import Scene


@pytest.fixture
def scene(db, github):
    scene = Scene(github)
    scene.set(bot="always")
    return scene
