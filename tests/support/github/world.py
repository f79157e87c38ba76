"""Repositories, commits and pull requests on the stand-in."""

from dataclasses import dataclass, field
from datetime import datetime

from tests.support.github.runs import Run, new_id, stamp, tick


@dataclass
class Commit:
    sha: str
    parents: list
    at: datetime
    files: tuple = ()

    def to_json(self):
        details = {"message": f"Change {self.sha[:7]}\n\nWhy.", "committer": {"date": stamp(self.at)}}
        return {"sha": self.sha, "parents": [{"sha": parent} for parent in self.parents], "commit": details}


@dataclass
class Pull:
    repo: "Repo" = field(repr=False)
    number: int
    shas: list
    branch: str
    base_sha: str
    base_branch: str
    fork: bool
    created: datetime
    updated: datetime
    closed: datetime | None = None
    labels: set = field(default_factory=set)
    events: list = field(default_factory=list)

    @property
    def head_sha(self):
        return self.shas[-1]

    @property
    def owner(self):
        return "outsider" if self.fork else self.repo.owner

    def push(self, sha, at=None, files=()):
        self.repo.add_commit(sha, parent=self.head_sha, branch=None, at=at, files=files)
        self.shas.append(sha)
        self.updated = at or tick()

    def label(self, name, by="maintainer", at=None):
        self.labels.add(name)
        self._note("labeled", name, by, at)

    def unlabel(self, name, by="maintainer", at=None):
        self.labels.remove(name)
        self._note("unlabeled", name, by, at)

    def _note(self, event, label, by, at):
        self.updated = at or tick()
        facts = {"actor": {"login": by}, "label": {"name": label}, "created_at": stamp(self.updated)}
        self.events.append({"id": new_id(), "event": event} | facts)

    def close(self, at=None):
        self.closed = self.updated = at or tick()

    def add_run(self, event="pull_request", **more):
        """A run of the head, merged into the base branch as that stands now."""
        merged_into = self.repo.branches[self.base_branch]
        return self.repo.add_run(self.head_sha, self.branch, event, fork=self.fork, merged_into=merged_into, **more)

    def to_json(self):
        return {
            "number": self.number,
            "title": f"Pull request {self.number}",
            "state": "closed" if self.closed else "open",
            "head": {"sha": self.head_sha, "ref": self.branch, "label": f"{self.owner}:{self.branch}"},
            "base": {"sha": self.base_sha, "ref": self.base_branch},
            "labels": [{"name": name} for name in sorted(self.labels)],
            "created_at": stamp(self.created),
            "updated_at": stamp(self.updated),
            "closed_at": stamp(self.closed),
        }


@dataclass
class Repo:
    name: str
    private: bool = False
    default_branch: str = "main"
    id: int = field(default_factory=new_id)
    commits: dict = field(default_factory=dict)
    branches: dict = field(default_factory=dict)
    pulls: dict = field(default_factory=dict)
    runs: list = field(default_factory=list)
    caches: list = field(default_factory=list)
    former_names: list = field(default_factory=list)
    renamed_branches: dict = field(default_factory=dict)

    @property
    def owner(self):
        return self.name.partition("/")[0]

    def rename(self, name):
        self.former_names.append(self.name.lower())
        self.name = name

    def rename_default_branch(self, name):
        """Earlier runs and closed pull requests keep the old name."""
        self.renamed_branches[self.default_branch], self.branches[name] = name, self.branches.pop(self.default_branch)
        for pull in self.pulls.values():
            if pull.base_branch == self.default_branch and not pull.closed:
                pull.base_branch, pull.updated = name, tick()
        self.default_branch = name

    def files_since(self, base, head):
        """The files changed since their merge base, as GitHub lists them."""
        on_base = {commit.sha for commit in self.ancestry(base)}
        paths = {path for commit in self.ancestry(head) if commit.sha not in on_base for path in commit.files}
        return [{"filename": path} for path in sorted(paths)]

    def add_commit(self, sha, branch="", parent=None, at=None, files=()):
        """On top of `branch`, which moves to it: the default branch if empty, and none if None."""
        branch = self.default_branch if branch == "" else branch
        parent = parent or self.branches.get(branch) or self.branches.get(self.default_branch)
        self.commits.setdefault(sha, Commit(sha, [parent] if parent else [], at or tick(), files))
        if branch:
            self.branches[branch] = sha

    def add_pull(self, number, sha, branch=None, *, fork=False, base_branch=None, at=None, files=()):
        base_branch, at = base_branch or self.default_branch, at or tick()
        base_sha = self.branches[base_branch]
        self.add_commit(sha, parent=base_sha, branch=None, at=at, files=files)
        pull = Pull(self, number, [sha], branch or f"topic-{number}", base_sha, base_branch, fork, at, at)
        self.pulls[number] = pull
        return pull

    def add_run(self, sha, branch=None, event="push", *, at=None, **more):
        """An unknown commit is added to `branch`. `finished=False` leaves the run in progress."""
        branch, at = branch or self.default_branch, at or tick()
        if sha not in self.commits:
            self.add_commit(sha, branch, at=at)
        self.runs.append(Run(self, sha, branch, event, at, **more))
        return self.runs[-1]

    def add_cache(self, key, size_bytes, ref="refs/heads/main"):
        at = stamp(tick())
        entry = {"key": key, "ref": ref, "size_in_bytes": size_bytes, "created_at": at, "last_accessed_at": at}
        self.caches.append(entry | {"id": new_id()})
        return self.caches[-1]

    def ancestry(self, ref):
        """Newest first; empty for an unknown ref."""
        commit, found = self.commits.get(self.branches.get(ref, ref)), []
        while commit:
            found.append(commit)
            commit = self.commits[commit.parents[0]] if commit.parents else None
        return found

    def to_json(self):
        return {
            "id": self.id,
            "full_name": self.name,
            "private": self.private,
            "default_branch": self.default_branch,
            "html_url": f"https://github.example/{self.name}",
            "owner": {"login": self.owner},
        }
