from django.utils import timezone

from compilewatch.action.summary import job_summary
from ingest.github.status import SyncStatus
from tests.dashboard.bot.scenes import render
from tests.support.builders import job, load

ODD = "</details><img src=x> @acme/everyone ```"


def test_the_summary_has_the_three_largest_savings_and_keeps_names_as_text(db):
    repository = load([job(0, name=ODD)])
    assert "Run its tests in" in job_summary(repository, None, SyncStatus("current"))
    repository.savings.all().delete()
    assert "None were found" in job_summary(repository, None, SyncStatus("current"))
    for hours in (1, 4, 2, 3):
        repository.savings.create(
            stream=repository.streams.get(),
            kind="no-cache",
            title=f"Cache {ODD}",
            basis="estimated",
            weekly_waiting_seconds=3600 * hours,
            promised_at=timezone.now(),
            **dict.fromkeys(("evidence", "advice", "lines"), f"```\n{ODD}"),
            **dict.fromkeys(("seconds", "promised_seconds", "promised_from"), 60),
        )
    page = render(job_summary(repository, None, SyncStatus("current")))
    assert [text[:2] for text in page.split("Saves about ")[1:]] == ["4h", "3h", "2h"]
    assert ("<img" in page, page.count("</details>")) == (False, 3)
