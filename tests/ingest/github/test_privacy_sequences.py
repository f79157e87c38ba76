"""Whatever happens, in whatever order, what a person saw as private and saved or uploaded to stays private."""

import random
from contextlib import suppress

import pytest
from django.contrib.auth.models import Group
from django.test import Client

from ingest.errors import InputError, ServiceError
from ingest.github import track
from ingest.models import Repository
from tests.dashboard.admin.test_admin import address, submit
from tests.ingest.github.helpers import report
from tests.support.builders import sha

NAMES = ("acme/app", "acme/other")


class Story:
    """`kept` has the rows that must stay private. Only a person's choice of public takes one out."""

    def __init__(self, rng, github, admin_client, command, report_file):
        self.rng, self.github, self.client, self.command, self.file = rng, github, admin_client, command, report_file
        self.kept, self.opened, self.group = set(), set(), Group.objects.create(name="team")

    def add(self, name, row):
        track(name)

    def save(self, name, row):
        if row:
            submit(self.client, address(Repository, "change", row.pk))
            self.keep_if_private(row)

    def choose(self, name, row):
        if row:
            private = self.rng.random() < 0.5
            submit(self.client, address(Repository, "change", row.pk), private=private)
            (self.kept.add if private else self.kept.discard)(row.pk)
            self.opened.add(row.pk)

    def save_while_github_changes(self, name, row):
        if row:
            page = address(Repository, "change", row.pk)
            with suppress(AssertionError):  # The row is gone if it was another name for one that is here.
                submit(self.client, page, lambda: self.flip(name, row))

    def grant(self, name, row):
        if row:
            granted = [row.pk, *self.group.repositories.values_list("pk", flat=True)]
            submit(self.client, address(Group, "change", self.group.pk), repositories=granted)
            self.keep_if_private(row)

    def upload(self, name, row):
        self.command("ingest", self.file, "--repo", name, "--sha", sha(self.rng.random()), "--job", "test")
        self.keep_if_private(Repository.objects.named(name))

    def flip(self, name, row):
        if there := self.on_github(name):
            there.private = not there.private
            self.sync(name, row)

    def rename(self, name, row):
        other = NAMES[name == NAMES[0]]
        if (there := self.on_github(name)) and not self.on_github(other):
            there.name, there.former_names = other, [name]

    def make_anew(self, name, row):
        self.github.repos = [repo for repo in self.github.repos if repo.name != name]
        self.github.add_repo(name, private=self.rng.random() < 0.5)

    def delete_on_github(self, name, row):
        self.github.repos = [repo for repo in self.github.repos if repo.name != name]

    def sync(self, name, row):
        with suppress(ServiceError, InputError):
            self.command("sync", name, "--days", 1)
            synced = Repository.objects.named(name)
            [there] = [repo for repo in self.github.repos if repo.id == synced.github_id]
            assert synced.private or not there.private or synced.pk in self.opened

    def on_github(self, name):
        return next((repo for repo in self.github.repos if repo.name == name), None)

    def keep_if_private(self, row):
        if row.private:
            self.kept.add(row.pk)


STEPS = (
    *(Story.add, Story.save, Story.choose, Story.save_while_github_changes, Story.grant, Story.upload),
    *(Story.flip, Story.flip, Story.rename, Story.make_anew, Story.delete_on_github, Story.sync, Story.sync),
)


@pytest.mark.parametrize("seed", range(12))
def test_private_stays_private(seed, github, admin_client, command, tmp_path):
    rng = random.Random(seed)
    (file := tmp_path / "report.xml").write_text(report()["report.xml"])
    story, told = Story(rng, github, admin_client, command, file), []
    github.add_repo(NAMES[0], private=rng.random() < 0.5)
    for step in [Story.add, *rng.choices(STEPS, k=12), Story.sync]:
        name = rng.choices(NAMES, (3, 1))[0]
        told.append(f"{step.__name__} {name}")
        step(story, name, Repository.objects.called(name).first())
        for row in Repository.objects.filter(pk__in=story.kept):
            assert Client().get(f"/api/v1/repos/{row.name}").status_code == 401, told
