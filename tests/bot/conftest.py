import pytest

from tests.bot.scenes import Scene


@pytest.fixture
def scene(db, github):
    scene = Scene(github)
    scene.set(bot="always")
    return scene
