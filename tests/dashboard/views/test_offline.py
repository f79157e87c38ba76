import re

import pytest

from ingest.errors import InputError
from tests.support.builders import REPO, job, load, pull_job


@pytest.mark.parametrize("address", ["", "https://ci.example"])
def test_the_offline_page_loads_nothing_and_links_only_to_a_known_server(command, tmp_path, settings, address):
    settings.PUBLIC_URL = address
    load([job(0), pull_job(1, 0)], private=True)
    command("report", REPO, "--pull", 1, "--html", path := tmp_path / "pull.html")
    targets = set(re.findall(r' (?:href|src|data-plotly)="(data:|#|https://ci.example/|[^"]+)', path.read_text()))
    assert targets == {"data:", "#"} | ({f"{address}/"} if address else set())
    with pytest.raises(InputError, match="cannot write"):
        command("report", REPO, "--pull", 1, "--html", tmp_path)
