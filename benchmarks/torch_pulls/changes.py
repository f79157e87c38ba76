"""The commits and the pull requests. Their answers are model-labelled, from what each edit does, before any ran."""

from typing import NamedTuple

from benchmarks.known_answers import CLEAN_UP, COSTLY, HARMLESS

MODELS, TESTS = "models.py", "test_models.py"
Edit = tuple[str, str, str]  # in this file, this text becomes that


class Change(NamedTuple):
    title: str
    edits: list[Edit]
    label: str = HARMLESS
    loses_cache: bool = False


def _setting(line: str) -> list[Edit]:
    return [(TESTS, "import models\n", f"import models\nfrom torch._inductor import config\n\n{line}\n")]


_MLP_TEST = "def test_mlp():\n    check(models.MLP(), (8, 16))\n\n\n"
_SCORES = "query @ key.mT * 0.25"

COMMITS = [
    Change("Add the models", []),
    Change("Describe the models", [(MODELS, "import torch\n", '"""Small models."""\nimport torch\n')]),
    Change("Loosen the norm", [(MODELS, "eps=1e-5", "eps=1e-4")]),
    Change("Update the README", []),
    Change("Update the licence", [], loses_cache=True),
    Change("Guard the logarithm better", [(MODELS, "1e-6", "1e-5")]),
    Change("Describe the tests", [(TESTS, "import torch\n", '"""Compiled equals eager."""\nimport torch\n')]),
    Change("Fix a typo in the README", []),
]

PULLS = [
    Change("Explain the gate", [(MODELS, "            gate, ", "            # Half is the gate.\n            gate, ")]),
    Change("Rename a variable", [(MODELS, "chance", "probability")]),
    Change(
        "Extract a helper",
        [
            (MODELS, _SCORES, "scores(query, key)"),
            (MODELS, "class Block", f"def scores(query, key):\n    return {_SCORES}\n\n\nclass Block"),
        ],
    ),
    Change("Change the attention's scale", [(MODELS, "* 0.25", "* 0.2")]),
    Change("Widen the convolutions", [(MODELS, "width=8", "width=16")]),
    Change("Damp the recurrent update", [(MODELS, "+ torch.tanh(update)", "- torch.tanh(update)")]),
    Change("Run the MLP's test last", [(TESTS, _MLP_TEST, ""), (TESTS, "def test_sh", f"{_MLP_TEST}def test_sh")]),
    Change("Reword the README, on a day when the cache is gone", [], loses_cache=True),
    Change("Allow slightly larger fusions", _setting("config.max_fusion_size = 65")),
    Change("Unroll four times as many steps", [(MODELS, "steps=16", "steps=64")], COSTLY),
    Change("Deepen the encoder", [(MODELS, "depth=1", "depth=8")], COSTLY),
    Change(
        "Test more image sizes",
        [(TESTS, "(2, 3, 16, 16)", "(2, 3, 16, 16), (2, 3, 24, 24), (2, 3, 32, 32), (2, 3, 40, 40)")],
        COSTLY,
    ),
    Change(
        "Print between the stages",
        [
            (
                MODELS,
                "        x = torch.relu(self.stages[",
                "        print('stage')\n        x = torch.relu(self.stages[",
            )
        ],
        COSTLY,
    ),
    Change(
        "Autotune the encoder",
        [(TESTS, "(2, 8, 16))", "(2, 8, 16), options={'max_autotune': True})")],
        COSTLY,
    ),
    Change("Train the encoder too", [(TESTS, "(2, 8, 16))", "(2, 8, 16), train=True)")], COSTLY),
    Change("Add a graph pass", _setting("config.post_grad_custom_post_pass = lambda graph: None"), COSTLY),
    Change("Unroll two steps only", [(MODELS, "steps=16", "steps=2")], CLEAN_UP),
    Change("Test the loss at one size", [(TESTS, "(16,), (32,), (64,)", "(48,)")], CLEAN_UP),
]
