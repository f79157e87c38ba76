from datetime import timedelta

import pytest
from django.utils import timezone

from ingest.errors import InputError
from tests.dashboard.api.calls import holder_of, upload
from tests.support.builders import REPO, TESTS, job, junit, load, sha

NEXT_YEAR = (timezone.now() + timedelta(days=365)).isoformat()


def test_a_job_from_the_future_is_refused_with_the_cause(command, tmp_path):
    (path := tmp_path / "report.xml").write_text(junit(TESTS))
    with pytest.raises(InputError, match="is in the future"):
        command("ingest", path, "--repo", REPO, "--sha", sha(1), "--job", "test", "--started", NEXT_YEAR)
    answer = upload(holder_of(load([job(0)])), started=NEXT_YEAR)
    assert (answer.status_code // 100, "is in the future" in answer.text) == (4, True)


def test_one_in_a_loaded_history_hides_no_other_run(db, admin_client):
    load([job(0), job(1), job(2, started=NEXT_YEAR)])
    page = admin_client.get(f"/r/{REPO}/").context["scope"]
    assert page.runs().count() == 3
