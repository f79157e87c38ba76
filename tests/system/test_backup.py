import fcntl
import gzip
import json
import shutil
import sqlite3
import stat
import subprocess
from contextlib import closing

import pytest

from tests.support.builders import REPO, TESTS, job, junit, pull_job, sha, slowed
from tests.support.product import Product

TEAM = """
from django.contrib.auth.models import Group, Permission, User
from dashboard.models import Finding, Pin
from dashboard.models.findings import Decision
from ingest.models import Repository
repository, group = Repository.objects.get(), Group.objects.create(name="compilers ✓")
user = User.objects.create_user("triager", password="a long enough phrase")
user.groups.add(group)
repository.groups.add(group)
group.permissions.add(Permission.objects.get(codename="triage_finding"))
Finding.objects.get(pull=None).record(Decision("accepted", "Meant.\\n'; --", user.username))
Pin.objects.create(repository=repository, run=repository.runs.get(number=5), note="release", set_by=user.username)
"""
QUESTIONS = """
import json, sys
from django.contrib.auth.models import User
from dashboard.models import Finding, Pin
from ingest.models import Repository, Token
user, pin, finding = User.objects.get(), Pin.objects.active().get(), Finding.objects.get(pull=None)
print(json.dumps([
    user.check_password("a long enough phrase"), sorted(user.get_all_permissions()),
    str(Repository.objects.visible_to(user).get()), pin.run.sha, pin.note, str(pin.set_by),
    finding.state, finding.triage_note, finding.decision.by, str(Token.objects.opened_by({token!r}).repository),
]))
"""
ANSWERS = [True, ["dashboard.triage_finding"], REPO, sha(4), "release", "triager"]
ANSWERS += ["accepted", "Meant.\n'; --", "triager", REPO]


def python(product, code):
    return product.run("shell", "--no-imports", "-c", code).stdout


def content(path):
    """All but the header, which has the time."""
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()[1:]]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    product = Product(tmp_path_factory.mktemp("original"))
    history = [job(index, slowed(2, 1) if index >= 12 else TESTS) for index in range(20)]
    product.load([*history, pull_job(7, 19, slowed(3, 1, 2))])
    python(product, TEAM)
    product.token = product.run("token", REPO).stdout.strip()
    product.backup = product.folder / "original.backup"
    product.run("backup", product.backup)
    return product


@pytest.fixture
def copy(original, tmp_path):
    shutil.copytree(original.folder / "home", tmp_path / "copy" / "home")
    return Product(tmp_path / "copy")


def assert_restored(product, original):
    assert json.loads(python(product, QUESTIONS.format(token=original.token))) == ANSWERS
    assert product.export(REPO) == original.export(REPO)


def test_it_holds_every_table_but_those_of_the_running_installation(original):
    with closing(sqlite3.connect(original.folder / "home/compilewatch.sqlite3")) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    saved = {line["table"] for line in content(original.backup) if isinstance(line, dict) and "table" in line}
    assert tables - saved == {"django_migrations", "django_session", "ingest_worker", "sqlite_sequence"}


def test_it_moves_everything_to_postgresql_and_back(original, on_postgres, tmp_path):
    assert "Repositories: 1. Users: 1." in on_postgres.run("restore", original.backup).stderr
    assert_restored(on_postgres, original)
    on_postgres.run("backup", moved := tmp_path / "moved.backup")
    assert content(moved) == content(original.backup)

    back = Product(tmp_path / "back")
    with subprocess.Popen([*on_postgres.command, "backup", "-"], env=on_postgres.env, stdout=subprocess.PIPE) as pipe:
        subprocess.run([*back.command, "restore", "-"], env=back.env, stdin=pipe.stdout, check=True)
    assert_restored(back, original)

    # New rows must not be given the ids of restored ones.
    on_postgres.run(
        "ingest", back.write("junit.xml", junit(TESTS)), "--repo", REPO, "--sha", sha("new"), "--job", "new"
    )
    assert len(on_postgres.export(REPO)) == 22


def test_a_backup_of_an_earlier_version_is_migrated_forward(original, copy, on_postgres, tmp_path):
    """Two of Django's apps stand in for ours: one had other columns, and one no table."""
    copy.run("migrate", "axes", "0001", "--skip-checks")
    copy.run("migrate", "socialaccount", "zero", "--skip-checks")
    copy.run("backup", earlier := tmp_path / "earlier.backup")
    assert "socialaccount_socialaccount" not in gzip.decompress(earlier.read_bytes()).decode()
    for target in (Product(tmp_path / "new"), on_postgres):
        cut = target.write("cut.backup", earlier.read_bytes()[:-20])
        target.run("restore", cut, status=2)
        target.run("migrate", "--check", "--skip-checks")
        target.run("restore", earlier)
        target.run("migrate", "--check", "--skip-checks")
        assert_restored(target, original)


def test_it_refuses_an_installation_that_is_in_use(original, copy):
    assert "already has repositories or users" in copy.run("restore", original.backup, status=2).stderr
    assert_restored(copy, original)


def rewritten(packed, old, new):
    assert old in gzip.decompress(packed)
    return gzip.compress(gzip.decompress(packed).replace(old, new, 1))


def test_it_refuses_what_is_not_a_whole_backup_and_can_then_restore_one(original, product):
    whole = original.backup.read_bytes()
    middle, lines = len(whole) // 2, gzip.decompress(whole).splitlines(keepends=True)
    cases = [
        (whole[:middle], "cut short"),
        (whole[:-3], "cut short"),
        (whole[:middle] + bytes(8) + whole[middle + 8 :], "damaged"),
        (whole[:-8] + bytes(4) + whole[-4:], "CRC"),
        (gzip.compress(b"".join(lines[:-2] + lines[-1:])), "damaged"),
        (original.run("export", REPO).stdout.encode(), "not a backup"),
        (rewritten(whole, b'"version":1', b'"version":2'), "later version"),
        (rewritten(whole, b'"migrations":[', b'"migrations":[["ingest","9999_next"],'), "later version"),
    ]
    for data, cause in cases:
        message = product.run("restore", product.write("bad.backup", data), status=2).stderr
        assert all(words in message for words in ("bad.backup", cause, "Nothing was changed")), message
    assert "No such file" in product.run("restore", "missing.backup", status=2).stderr
    product.run("restore", original.backup)
    assert_restored(product, original)


def test_it_replaces_only_a_backup_and_keeps_it_private(copy):
    database = copy.folder / "home" / "compilewatch.sqlite3"
    assert "is not a backup" in copy.run("backup", database, status=2).stderr
    assert "cannot write" in copy.run("backup", "no/such/folder", status=2).stderr
    for _ in range(2):
        copy.run("backup", "nightly.backup")
    assert sorted(path.name for path in copy.folder.iterdir()) == ["home", "nightly.backup"]
    assert stat.S_IMODE((copy.folder / "nightly.backup").stat().st_mode) == 0o600


def test_a_mistyped_home_does_not_replace_a_backup_with_an_empty_one(original, product):
    earlier = product.write("nightly.backup", original.backup.read_bytes())
    assert "nothing is stored here" in product.run("backup", earlier, status=2).stderr
    assert earlier.read_bytes() == original.backup.read_bytes()


WRITE_MEANWHILE = """
import io, subprocess, sys
from compilewatch import backups
class Target(io.FileIO):
    def write(self, data):
        if not self.tell():
            subprocess.run([sys.executable, "-m", "compilewatch", "load", "more.jsonl"], check=True)
        return super().write(data)
backups.save_to_stream(Target("during.backup", "w"))
"""


def test_it_holds_one_instant_and_keeps_no_writer_waiting(original, copy, on_postgres):
    on_postgres.run("restore", original.backup)
    for product in (copy, on_postgres):
        product.write("more.jsonl", json.dumps(job(20)))
        python(product, WRITE_MEANWHILE)
        assert len(product.export(REPO)) == 22
        assert content(product.folder / "during.backup") == content(original.backup)


def test_every_table_is_in_it_but_logins_and_running_workers(original):
    with closing(sqlite3.connect(original.folder / "home" / "compilewatch.sqlite3")) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    saved = {line["table"] for line in content(original.backup) if isinstance(line, dict) and "table" in line}
    assert tables - saved == {"django_migrations", "django_session", "ingest_worker", "sqlite_sequence"}


KILLED_MIDWAY = """
import os, signal
from django.core.management import call_command
os.fsync = lambda _: os.kill(os.getpid(), signal.{})
call_command("backup", "monday.backup")
"""


def test_a_killed_backup_leaves_no_draft_behind(copy):
    def drafts_after(signal):
        assert copy.run("shell", "--no-imports", "-c", KILLED_MIDWAY.format(signal), status=None).returncode
        return list(copy.folder.glob("*.part"))

    assert not drafts_after("SIGTERM")
    assert drafts_after("SIGKILL")
    with copy.write("busy.compilewatch.part", "").open() as in_progress:
        fcntl.flock(in_progress, fcntl.LOCK_EX)
        copy.run("backup", "tuesday.backup")
    assert sorted(path.name for path in copy.folder.iterdir()) == ["busy.compilewatch.part", "home", "tuesday.backup"]
