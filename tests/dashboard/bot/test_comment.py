from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from dashboard.bot import turn_on
from dashboard.bot.publishing import publish
from dashboard.bot.scheduling import recheck
from dashboard.bot.status import bot_problem
from dashboard.models import Publication
from ingest.models import Work
from tests.dashboard.bot.scenes import SLOWER, Scene
from tests.support.builders import REPO
from tests.support.github.writing import Comment


def test_the_comment_is_the_report_and_is_edited_only_when_that_changes(scene, command):
    scene.push(1, SLOWER)
    scene.publish()
    assert scene.body(1) == command("report", REPO, "--pull", 1).strip()
    scene.push(1, SLOWER)
    assert scene.publish() == []
    turn_on(scene.repository)
    assert all(request.startswith("GET") for request in scene.publish())

    fixed = scene.push(1, push=1)
    scene.publish()
    [comment] = scene.written.on(1)
    assert (comment.edits, "No slowdown" in comment.body, fixed[:7] in comment.body) == (1, True, True)


def test_it_is_off_until_turned_on(db, github):
    scene = Scene(github)
    scene.push(1, SLOWER)
    assert scene.publish() == []
    turn_on(scene.repository)
    scene.publish()
    assert "Slower" in scene.body(1)


def test_a_mode_chosen_in_the_admin_takes_effect(db, github, admin_client):
    scene = Scene(github)
    scene.push(1, SLOWER)
    url = f"/admin/ingest/repository/{scene.repository.pk}/change/"
    page = admin_client.get(url).context
    forms = [page["adminform"].form]
    for inline in page["inline_admin_formsets"]:
        forms += [inline.formset.management_form, *inline.formset]
    shown = {field.html_name: field.value() for form in forms for field in form if field.value() is not None}
    assert admin_client.post(url, shown | {"preferences-0-bot": "changes", "_stamp": page["stamp"]}).status_code == 302
    scene.publish()
    assert "Slower" in scene.body(1)


def test_only_when_something_changed_still_corrects_its_comment(scene):
    scene.set(bot="changes")
    scene.push(1)
    scene.push(2, SLOWER)
    scene.publish()
    assert [comment.pull for comment in scene.written.comments] == [2]
    scene.push(2, push=1)
    scene.publish()
    assert "No slowdown" in scene.body(2)
    scene.set(bot="always")
    scene.publish()
    assert "No slowdown" in scene.body(1)


@pytest.mark.parametrize("applied", [True, False])
def test_a_post_that_answers_502_leaves_one_comment(scene, applied):
    scene.github.fail("POST .*/comments", 502, applied=applied)
    scene.push(1)
    scene.publish()
    assert len(scene.written.on(1)) == 1


def test_two_workers_at_once_leave_one_comment(transactional_db, github):
    """As when one has stalled past its lease: the queue would otherwise keep them apart."""
    scene = Scene(github)
    scene.set(bot="always")
    scene.push(1, SLOWER)
    work = Work.objects.select_related("repository").get(kind="publish")
    github.latency_seconds = 0.2

    def worker(_):
        publish(work)
        connection.close()

    with ThreadPoolExecutor() as pool:
        list(pool.map(worker, range(2)))
    assert sum(str(request) == "POST /repos/acme/app/issues/1/comments" for request in github.requests) == 2
    assert len(scene.written.on(1)) == 1


def test_copies_are_left_alone_and_ours_is_found_past_the_first_page(scene):
    scene.push(1, SLOWER)
    scene.publish()
    [ours] = scene.written.comments
    quoted = "\n".join(f"> {line}" for line in ours.body.splitlines())
    others = [Comment(1, "visitor", ours.body) for _ in range(120)] + [Comment(1, scene.github.login, quoted)]
    scene.written.comments[:0] = others
    Publication.objects.all().delete()
    scene.push(1, push=1)
    scene.publish()
    assert [comment for comment in scene.written.comments if comment.edits] == [ours]
    assert len(scene.written.comments) == len(others) + 1


def test_a_deleted_comment_returns_when_asked_for(scene):
    scene.push(1)
    scene.publish()
    scene.written.comments.clear()
    turn_on(scene.repository)
    scene.publish()
    assert len(scene.written.on(1)) == 1


def test_a_token_that_may_not_ask_who_it_is_keeps_to_one_comment(scene, settings):
    scene.github.installation_tokens.add("from-a-workflow")
    settings.GITHUB_TOKEN = "from-a-workflow"
    for push in range(2):
        scene.push(1, push=push)
        scene.publish()
    assert [comment.edits for comment in scene.written.on(1)] == [1]


def test_a_closed_pull_request_gets_nothing(scene):
    scene.repository.pulls.create(number=1, open=False)
    scene.push(1, SLOWER)
    assert scene.publish() == []
    scene.push(2, SLOWER)
    scene.repo.pulls[2].close()  # which sync has not seen yet
    scene.publish()
    assert (scene.written.comments, scene.written.statuses) == ([], [])


def test_it_names_what_still_runs_and_stops_once_that_ends_without_results(scene, command):
    scene.push(1)
    run = scene.repo.pulls[1].add_run(workflow="GPU", finished=False)
    scene.publish()
    assert "**Still running:** `GPU`" in scene.body(1)
    assert scene.body(1) == command("report", REPO, "--pull", 1).strip()
    run.finished = True
    scene.repo.pulls[1].close()
    recheck(Work())
    scene.publish()
    assert "Still running" not in scene.body(1)
    recheck(Work())
    assert scene.publish() == []


def test_a_missing_permission_is_shown_with_its_fix_until_granted(scene):
    scene.github.permissions["pull_requests"] = "read"
    scene.push(1)
    scene.publish()
    assert 'Give GITHUB_TOKEN "Pull requests: Read and write"' in bot_problem(scene.repository)
    assert len(scene.written.statuses) == 1

    scene.github.permissions["pull_requests"] = "write"
    scene.push(2)
    scene.publish()
    assert bot_problem(scene.repository) is None
    assert sorted(comment.pull for comment in scene.written.comments) == [1, 2]


@pytest.mark.parametrize("private", [True, False])
def test_only_a_private_repositorys_comment_quotes_why_a_test_failed(scene, private):
    failed = [{"name": name, "outcome": "failed", "message": f"{name}: made-up"} for name in ("test_db", "a", "b")]
    scene.push(1, measurements=failed)
    scene.repository.choose_privacy(private=private)
    scene.publish()
    assert ("test_db" in scene.body(1), "made-up" in scene.body(1)) == (True, private)
