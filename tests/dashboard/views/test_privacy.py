"""Walks the whole URL map as each kind of stranger, so that a new route cannot forget who may see what."""

import re

import pytest
from django.contrib.auth.models import Group, Permission
from django.contrib.contenttypes.models import ContentType
from django.test import Client
from django.urls import URLResolver, get_resolver
from django.utils.regex_helper import normalize

from dashboard.models import Finding, Pin
from ingest.models import Job, Repository, Token, Upload
from tests.dashboard.views.histories import build, cached, night, shards
from tests.support.builders import TESTS, job, load, pull_job, sha, slowed

SECRET = "hush"
PRIVATE, MISSING, PUBLIC = f"acme/{SECRET}", "acme/nope", "acme/open"
SECRET_TESTS = {f"{SECRET}/{name}": seconds for name, seconds in TESTS.items()}
SECRET_SHAS = [sha(index)[:7] for index in range(12)]


def routes(patterns=None, prefix=""):
    """Each route as a format string, with its view."""
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        regex = prefix + entry.pattern.regex.pattern.removeprefix("^")
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, regex)
        else:
            yield f"/{normalize(regex)[0][0]}", entry.callback


def secret_jobs():
    facts = {"repo": PRIVATE, "workflow": SECRET, "environment": {SECRET: "1"}}
    for index in range(12):
        yield job(index, slowed(2 if index > 6 else 1, 3, seconds=SECRET_TESTS), SECRET, **facts)
    for index in range(3):
        yield build(index, f"{SECRET}.o", job=f"{SECRET} build", **facts)
        yield cached(index, cold=index == 2, key=f"{SECRET}-inductor-{index}", name=f"{SECRET} cached", **facts)
        yield from shards(index, SECRET_TESTS, title=f"{SECRET} part", **facts)
        yield night(index, suite=SECRET, name=f"{SECRET} bench", event="push", **facts)
    yield pull_job(1, 11, slowed(3, 5, seconds=SECRET_TESTS), SECRET, branch=SECRET, **facts)


class Site:
    """A private repository with something of every kind in it, beside a public one."""

    def __init__(self):
        self.private = private = load(secret_jobs(), private=True)
        self.public = load([job(0, repo=PUBLIC, sha=sha("open"))])
        finding = private.findings.filter(type="regression", pull=None).get()
        self.pin = Pin.objects.create(repository=private, run=finding.first_run, note=SECRET)
        upload = Upload.objects.create(repository=private, options={"job": SECRET, "sha": sha(0)}, size_bytes=1)
        figures = {"seconds": 1, "promised_seconds": 1, "promised_from": 1, "promised_at": finding.created_at}
        self.values = {
            "saving_id": private.savings.create(kind="queue", patch=SECRET, **figures).pk,
            "run_id": finding.first_run_id,
            "job_id": finding.first_run.jobs.get().pk,
            "stream_id": finding.stream_id,
            "item_id": finding.items[0]["item"],
            "finding_id": finding.pk,
            "upload_id": upload.pk,
            "number": 1,
            "table": "items",
        }

    def addresses(self, name):
        """A route with a new kind of parameter fails here until it is given a value above."""
        owner, short = name.split("/")
        for route, view in routes():
            values = self.values | {"owner": owner, "repo": short if "%(owner)s" in route else name}
            if route.startswith("/admin/"):
                kind = ContentType.objects.get_for_model(Repository).pk
                values |= {"app_label": "ingest", "url": "", "id": 1, "pk": self.pin.pk, "content_type_id": kind}
                values["target"] = f"{kind}/{self.private.pk}/"
                values["object_id"] = self._private_row(view)
            if "/logout/" not in route and not route.startswith("/static/"):
                yield route % values

    def query(self):
        """Every filter that takes an id, aimed at the private repository."""
        run, stream = self.values["run_id"], self.values["stream_id"]
        return {"before": f"run-{run}", "after": f"run-{run}", "run": run, "job": stream, "stream": stream}

    @staticmethod
    def _private_row(view):
        """The private repository was stored first."""
        admin = getattr(view, "model_admin", None)
        return (admin and admin.model.objects.order_by("pk").values_list("pk", flat=True).first()) or 1


@pytest.fixture
def site(db):
    return Site()


@pytest.fixture(params=["anonymous", "outsider", "staff", "token"])
def stranger(request, site, django_user_model):
    """Staff have every permission over the data, but are in no group that was given the repository."""
    if request.param == "token":
        return Client(headers={"Authorization": f"Bearer {Token(repository=site.public).issue()}"})
    client = Client()
    if request.param != "anonymous":
        user = django_user_model.objects.create_user("stranger", is_staff=request.param == "staff")
        if user.is_staff:
            user.user_permissions.set(Permission.objects.filter(content_type__app_label__in=["ingest", "dashboard"]))
        client.force_login(user)
    return client


def answer(client, method, address, data=None):
    """All that comes back, less the address itself and what differs with each request."""
    response = getattr(client, method)(address, data or {})
    text = f"{response.get('Location', '')} {response.get('Content-Disposition', '')} {response.getvalue().decode()}"
    text = re.sub(r'name="csrfmiddlewaretoken" value="\w+"', "", text)
    return response.status_code, text if address == "/" else text.replace(address, "")


def leaks(text):
    return [word for word in (SECRET, *SECRET_SHAS) if word in text]


@pytest.mark.exhaustive
def test_a_stranger_learns_nothing_from_any_route(site, stranger):
    triage = {"finding": site.values["finding_id"], "decision": "dismissed"}
    for hidden, missing, public in zip(*map(site.addresses, (PRIVATE, MISSING, PUBLIC)), strict=True):
        if hidden != missing:
            for method, data in (("get", None), ("post", triage), ("delete", None)):
                assert answer(stranger, method, hidden, data) == answer(stranger, method, missing, data), hidden
            stranger.post(public, triage, follow=True)
        # The private repository's ids, through a repository that the stranger may see, or none.
        for data in (None, site.query()):
            status, text = answer(stranger, "get", public, data)
            assert status < 500, public
            assert leaks(text) == [], public
    assert not Finding.objects.exclude(triage="").exists()
    assert Pin.objects.active().count() == 1
    assert Job.objects.filter(run__repository=site.private).exists()


@pytest.mark.exhaustive
def test_the_same_walk_shows_a_member_everything(site, client, django_user_model):
    """Else the walk above could pass by asking for the wrong addresses."""
    member, group = django_user_model.objects.create_user("member"), Group.objects.create(name="team")
    member.groups.add(group)
    site.private.groups.add(group)
    client.force_login(member)
    answers = {address: answer(client, "get", address) for address in site.addresses(PRIVATE) if SECRET in address}
    refused = [address for address, (status, _) in answers.items() if status not in (200, 405)]
    assert all("/uploads" in address for address in refused), refused  # those take a token
    assert sum(bool(leaks(text)) for _, text in answers.values()) > 0.8 * len(answers)
    assert PRIVATE in client.get("/").text


def test_a_repository_that_turns_private_is_gone_at_once(site, client):
    page = f"/r/{PUBLIC}/jobs/{site.public.streams.get().pk}/"
    assert "private" in client.get(page)["Cache-Control"]
    Repository.objects.update(private=True)
    assert client.get(page).url == f"/accounts/login/?next={page}"
    assert client.get(page, headers={"HX-Request": "true"})["HX-Refresh"] == "true"
