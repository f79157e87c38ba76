import pytest

from tests.dashboard.savings.histories import FILES, build, listed
from tests.support.builders import load, sha

LONG = {FILES[0]: 400.0}


@pytest.mark.parametrize(
    ("runner", "seconds"), [("ubuntu-24.04", 360), ("linux-8-core", 420), ("self-hosted", 240), ("ubuntu-slim", None)]
)
def test_a_serial_build_is_spread_over_its_runners_cores(command, runner, seconds):
    load(build(index, cores=1, runner=runner) for index in range(4))
    assert [row["seconds"] for row in listed(command, "one-core")] == ([seconds] if seconds else [])


def test_a_build_that_turns_parallel_shows_what_it_saved(command):
    load(build(index, cores=1, runner="ubuntu-24.04") for index in range(4))
    load(build(index, cores=1 if index < 6 else 4, runner="ubuntu-24.04") for index in range(4, 24))
    [taken] = listed(command, "one-core")
    assert (taken["state"], taken["saved_seconds"], taken["taken_sha"]) == ("taken", 360, sha(6))
    assert "the job took 8m 40s before, and 2m 40s in the 10 runs since" in command("savings", "acme/app")


def test_cores_that_are_assumed_give_a_range(command):
    load(build(index, cores=1, runner="self-hosted") for index in range(5))
    assert listed(command, "one-core")[0]["seconds_range"] == [240, 360]
    assert "Saves about 1h 52m to 2h 48m of waiting a week (4m 00s to 6m 00s a commit)" in command(
        "savings", "acme/app"
    )


def test_a_limiting_file_is_priced_as_its_finding_and_then_by_its_split(command):
    load(build(index, seconds=LONG) for index in range(6))
    [saving], [finding] = listed(command, "limiting-file"), command("findings", "acme/app", "--json")
    assert (saving["title"], saving["finding"]) == ("Split file_0.cpp", finding["id"])
    assert saving["seconds"] == pytest.approx(finding["seconds_lost"], abs=0.1)
    assert "file_0_0.cpp file_0_1.cpp" in saving["lines"]

    load(build(index, seconds=dict.fromkeys(FILES[:4], 115.0)) for index in range(6, 10))
    [taken] = listed(command, "limiting-file")
    assert (taken["state"], taken["saved_seconds"]) == ("taken", 185)
