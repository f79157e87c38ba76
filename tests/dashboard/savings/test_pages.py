import pytest
from django.contrib.auth.models import Permission

from dashboard.findings.triage import decide
from dashboard.models import RunnerPrice, Saving
from dashboard.savings.runners import github_price
from tests.dashboard.savings.histories import FILES, build, compiling, listed, plain, pushed
from tests.dashboard.views.histories import HOSTILE
from tests.support.builders import REPO, load


@pytest.fixture
def repository(db):
    return load(compiling(index, runner="self-hosted, Linux, gpu") for index in range(5))


def test_the_overview_the_page_the_api_and_the_command_agree(repository, visitor, command):
    [saving] = listed(command)
    assert visitor.get(f"/api/v1/repos/{REPO}/savings").json() == [saving]
    assert visitor.csv("savings.csv")[0]["title"] == saving["title"]
    for path in ("", "savings/"):
        assert saving["evidence"] in visitor.page(path).text
        assert "39m 40s to 1h 15m less waiting a week" in visitor.page(path).text
    assert visitor.page("savings/").tree.xpath("//pre/text()") == [saving["lines"]]


@pytest.mark.parametrize(
    ("prices", "a_minute"),
    [({}, None), ({"macos-14": 1}, None), ({"*": 1}, 1), ({"*": 1, "GPU": 2}, 2), ({"gpu": 3, "linux,gpu": 2}, 2)],
)
def test_money_comes_from_the_price_that_fits_the_runner_best(repository, command, prices, a_minute):
    for label, price in prices.items():
        RunnerPrice.objects.create(repository=repository, label=label, price=price)
    [saving] = listed(command)
    assert saving["weekly_money"] == (a_minute and round(a_minute * 136 * 28 / 60, 2))


@pytest.mark.parametrize(
    ("runner", "private", "a_minute"),
    [
        *(("ubuntu-24.04", True, 0.006), ("ubuntu-24.04-arm", True, 0.005), ("macos-15", True, 0.062)),
        *(("windows-latest", False, 0), ("macos-15-xlarge", False, 0.102), ("ubuntu-latest-8-cores", False, 0.022)),
        *(("blacksmith-8vcpu-ubuntu-2404", True, None), ("self-hosted, ubuntu-24.04", True, None)),
    ],
)
def test_a_label_tells_githubs_price(runner, private, a_minute):
    assert github_price(runner, public=not private) == a_minute


def test_githubs_runners_need_no_price_and_each_job_is_rounded_up(command):
    repository = load(build(index, cores=1, runner="macos-15") for index in range(5))
    repository.choose_privacy(private=True)
    [saving] = listed(command, "one-core")
    assert (saving["seconds"], saving["weekly_money"]) == (320, round((9 - 4) * 28 * 0.062, 2))  # 520 s become 200 s
    repository.choose_privacy(private=False)
    assert listed(command, "one-core")[0]["weekly_money"] == 0
    RunnerPrice.objects.create(repository=repository, label="macos-15", price=1, currency="EUR")
    assert listed(command, "one-core")[0]["currency"] == "EUR"


@pytest.mark.parametrize("cached", [(), (6, 8)])
def test_a_saving_costs_what_its_finding_does_and_outlasts_its_dismissal(command, visitor, cached):
    repository = load(build(index, seconds=None if index in cached else {FILES[0]: 400.0}) for index in range(10))
    [saving] = listed(command, "limiting-file")
    [card] = [row for row in visitor.csv("findings.csv") if row["type"] == "bottleneck"]
    assert saving["weekly_runner_seconds"] == pytest.approx(float(card["seconds_per_week"]), abs=0.1)
    assert saving["seconds"] == pytest.approx(float(card["seconds_lost"]) * (1 - len(cached) / 10), abs=0.1)

    decide(repository, [saving["finding"]], "dismissed", "someone", "")
    load([build(10, seconds={FILES[0]: 400.0})])
    assert [row["state"] for row in listed(command, "limiting-file")] == ["open"]
    assert "See the finding (dismissed)" in visitor.page("savings/").text


def test_the_overview_and_savings_give_one_time_to_green_and_say_whose(visitor):
    load(job for index in range(1, 5) for job in (plain(index, "test", 900), pushed(index, 0, 3600, 300)))
    assert "15m 00s lately, on this branch" in visitor.page("").text
    assert "15m 00s on main (4 commits) and 5m 00s on pull requests (4 commits)" in visitor.page("savings/").text


def test_a_dismissal_needs_permission_outlasts_new_runs_and_can_be_undone(
    repository, visitor, command, django_user_model
):
    form, address = {"saving": Saving.objects.get().pk, "note": "No disk for it"}, f"/r/{REPO}/savings/dismiss/"
    user = django_user_model.objects.create_user("member")
    visitor.client.force_login(user)
    assert visitor.client.post(address, form).status_code == 403

    user.user_permissions.add(Permission.objects.get(codename="triage_finding"))
    visitor.client.post(address, form, follow=True)
    load([compiling(5)])
    assert listed(command) == []
    assert len(listed(command, None, "--state", "dismissed")) == 1
    assert "Keep the compile cache" not in visitor.page("").text
    page = visitor.page("savings/")
    assert "Dismissed by member just now: No disk for it" in page.texts("//li//p")
    assert "No saving is known" not in page.text

    visitor.client.post(address, form | {"restore": ""})
    assert len(listed(command)) == 1


def test_with_wall_times_alone_the_page_says_what_people_wait_for(visitor):
    load(job for index in range(4) for job in (plain(index, "windows", 900), plain(index, "linux", 700)))
    page = visitor.page("savings/")
    assert "No saving is known" in page.text
    [(name, *figures)] = page.rows("What people wait for")
    assert name.startswith("CI / windowsIts tests and files are not measured")
    assert figures == ["100%", "15m 00s", "3m 20s a commit"]
    assert "CI / windows finishes last in 100% of green commits" in visitor.page("").text


def test_names_stay_text_on_the_page_in_the_lines_and_in_the_terminal(visitor, command):
    def hostile(index):
        record = build(index, seconds={FILES[0]: 400.0}, job=f"{HOSTILE}\x1b[2J")
        record["measurements"][0]["name"] = "$(touch x)<img src=x>\x1b[2J.cpp.o"
        return record

    load(map(hostile, range(4)))
    assert [row["lines"] for row in listed(command, "limiting-file")] == [""]
    assert not visitor.page("savings/").tree.xpath("//main//img")
    assert "\x1b" not in command("savings", REPO)
