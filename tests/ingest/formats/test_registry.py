"""The table of formats and its page agree."""

import re

from ingest.formats import registry
from tests.ingest.formats.inputs import read
from tests.support.paths import ROOT

PAGE = (ROOT / "docs" / "formats.md").read_text("utf-8")
LINE_READERS = [registry.load(entry) for entry in registry.LINE_READERS]


def test_the_page_lists_every_format_and_no_other():
    names = {entry.name for entry in registry.FILE_FORMATS} | {reader.format_name for reader in LINE_READERS}
    first_cells = re.findall(r"^\| (`.*?) \|", PAGE.partition("\n## ")[0], re.MULTILINE)
    assert set(re.findall(r"[a-z-]+", " ".join(first_cells))) == names


def test_the_pages_plain_examples_give_the_same():
    from_csv, from_json = (read(re.search(rf"```{kind}\n(.*?)```", PAGE, re.DOTALL)[1]) for kind in ("csv", "json"))
    assert from_csv.measurements == from_json.measurements != []
    assert from_csv.warnings == from_json.warnings == []
