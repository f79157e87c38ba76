"""A repository that is both stored and on the GitHub stand-in."""

from markdown_it import MarkdownIt

from dashboard.models import Preferences
from ingest.work import finish
from tests.support.builders import TESTS, job, load, pull_job, sha, slowed
from tests.support.github.writing import written

COMMITS = 10
BASE = COMMITS - 1
SLOWER = slowed(3, 11)  # test_11 goes from 42 s to 126 s


def main_history(seconds=TESTS, **more):
    return [job(index, seconds, **more) for index in range(COMMITS)]


def render(markdown):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)


class Scene:
    def __init__(self, github):
        self.github, self.repo = github, github.add_repo("acme/app")
        self.written = written(self.repo)
        self.repo.add_commit(sha(BASE))
        self.repository = load(main_history())
        self.repository.tracked = True
        self.repository.save()

    def set(self, **choices):
        Preferences.objects.update_or_create(repository=self.repository, defaults=choices)

    def push(self, number, seconds=TESTS, push=0, **more):
        """Stores a run of a new commit, opening the pull request if need be."""
        record = pull_job(number, BASE, seconds, push=push, **more)
        if number not in self.repo.pulls:
            self.repo.add_pull(number, record["sha"])
        elif record["sha"] not in self.repo.commits:
            self.repo.pulls[number].push(record["sha"])
        load([record])
        return record["sha"]

    def publish(self):
        """Returns the requests that it took."""
        before = len(self.github.requests)
        finish(self.repository.work.all())
        return [str(request) for request in self.github.requests[before:]]

    def body(self, number):
        [comment] = self.written.on(number)
        return comment.body
