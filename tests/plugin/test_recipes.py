import re
import shutil
import subprocess

from tests.support.paths import ROOT
from tests.support.programs import missing

RECIPES = sorted((ROOT / "dashboard/recipes").glob("*.yml"))


def test_the_guides_link_to_every_recipe():
    guides = "".join(guide.read_text() for guide in (ROOT / "docs").glob("start-*.md"))

    assert sorted(re.findall(r"dashboard/recipes/(.*?)\)", guides)) == [recipe.name for recipe in RECIPES]


def test_the_recipes_pass_actionlint():
    if not shutil.which("actionlint"):
        missing("actionlint is not on PATH")
    done = subprocess.run(["actionlint", *RECIPES], capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
