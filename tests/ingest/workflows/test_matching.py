import pytest

from ingest.errors import InputError
from ingest.workflows.files import WorkflowFile

MAIN, CALLED = ".github/workflows/ci.yml", ".github/workflows/called.yml"
LONG = "x" * 120
JOBS = f"""
jobs:
  setup: {{}}
  test:
    needs: SETUP
    strategy:
      matrix:
        os: [linux, mac]
        py: [{{version: "3.12", note: ""}}]
        exclude: [{{os: mac}}]
        include: [{{os: linux, hidden: 1}}, {{os: windows, extra: shown}}]
  test-arm: {{name: test, needs: test, strategy: {{matrix: {{os: [arm]}}}}}}
  dynamic: {{strategy: {{matrix: "${{{{ fromJSON(needs.setup.outputs.all) }}}}"}}}}
  titled: {{name: "Lint ${{{{ matrix.tool }}}} on ${{{{ inputs.os }}}}", strategy: {{matrix: {{tool: [ruff]}}}}}}
  other-title: {{name: "Lint ${{{{ matrix.tool }}}} on ${{{{ inputs.os }}}}", strategy: {{matrix: {{tool: [mypy]}}}}}}
  long: {{strategy: {{matrix: {{flags: [{LONG}]}}}}}}
  twin-a: {{name: twin}}
  twin-b: {{name: twin}}
  slash: {{name: release / notes}}
  release: {{needs: test-arm, uses: ./{CALLED}, strategy: {{matrix: {{to: [a, b]}}}}}}
  foreign: {{needs: setup, uses: other/repo/.github/workflows/w.yml@v1}}
"""
WORKFLOW = WorkflowFile(MAIN, {MAIN: JOBS, CALLED: "jobs: {pack: {}, sign: {name: Sign it, needs: pack}}"})


@pytest.mark.parametrize(
    ("name", "job_id"),
    [
        ("setup", "setup"),
        ("test (linux, 3.12)", "test"),
        ("test (windows, shown)", "test"),
        ("test (arm)", "test-arm"),
        ("test (mac, 3.12)", None),
        ("dynamic (a, b)", "dynamic"),
        ("Lint ruff on linux", "titled"),
        ("Lint mypy on linux", "other-title"),
        (f"long ({LONG}"[:97] + "...", "long"),
        ("twin", None),
        ("release / notes", "slash"),
        ("release (a) / Sign it", "sign"),
        ("foreign / build", None),
        ("setup again", None),
    ],
)
def test_a_name_finds_its_job_or_none(name, job_id):
    assert getattr(WORKFLOW.job_named(name), "id", None) == job_id


@pytest.mark.parametrize(
    ("name", "other", "needs"),
    [
        ("test (linux, 3.12)", "setup", True),
        ("setup", "test (arm)", False),
        ("release (a) / pack", "setup", True),
        ("release (a) / Sign it", "release (a) / pack", True),
        ("release (a) / Sign it", "release (b) / pack", False),
        ("test (linux, 3.12)", "test (windows, shown)", False),
        ("foreign / build", "setup", True),
        ("foreign / build", "foreign / lint", None),
        ("twin", "setup", None),
    ],
)
def test_which_job_waits_for_which(name, other, needs):
    assert WORKFLOW.needs(name, other) is needs


def test_steps_that_run_side_by_side():
    steps = """[{run: a, id: a, background: true}, {run: b}, {wait: [a]}, {parallel: [{run: c}, {uses: d/d@v1}]},
        {run: e, background: true}, {wait-all: }, {run: f}]"""
    [job] = WorkflowFile(MAIN, {MAIN: f"jobs: {{j: {{steps: {steps}}}}}"}).jobs
    beside = {step.title[4]: "".join(other.title[4] for other in step.beside) for step in job.steps}
    assert beside == {"a": "b", "b": "a", "c": "d", "d": "c", "e": "", "f": ""}
    assert job.step_named("Post Run d/d@v1").action == "d/d"
    assert job.step_named("Set up job") is None


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    "text",
    [BOMB, "a: &a [*a]", "[" * 5000, "#" * 600_000, "jobs: [", "", "just words", 'a: "\\UFFFFFFFF"', "a: \x01"],
    ids=range(9),
)
def test_what_is_no_workflow_is_refused(text):
    with pytest.raises(InputError):
        WorkflowFile(MAIN, {MAIN: text})


def test_tags_are_not_obeyed_and_calls_may_go_in_circles():
    workflow = WorkflowFile(MAIN, {MAIN: f"x: !!python/name:os.getcwd\njobs: {{a: {{uses: ./{MAIN}, needs: a}}}}"})
    assert workflow.root["x"].plain() == ""
    assert workflow.job_named(" / ".join("a" * 50)) is None
