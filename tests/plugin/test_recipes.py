import re
import shutil
import subprocess

from tests.support.paths import ROOT
from tests.support.programs import missing

RECIPES = sorted((ROOT / "dashboard/recipes").glob("*.yml"))


def test_the_docs_show_the_same_recipes_as_the_pages():
    shown = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL)

    assert shown
    assert sorted(shown) == sorted(recipe.read_text() for recipe in RECIPES)


def test_the_recipes_pass_actionlint():
    if not shutil.which("actionlint"):
        missing("actionlint is not on PATH")
    done = subprocess.run(["actionlint", *RECIPES], capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
