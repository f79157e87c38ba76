"""What a job's log says about its run: the artifacts it uploaded and the merge it built."""

import re

from ingest import limits
from ingest.formats.logs.lines import LineReader
from ingest.schema.validation import clean_text

_UPLOADED = re.compile(
    r"Artifact (?P<name>.{1,1000}) has been successfully uploaded!(?:.*Artifact ID is (?P<id>\d{1,18})$)?"
)
# The library under that action prints this, also for other actions, and with the name that GitHub lists.
_FINALIZED = re.compile(
    r"Artifact (?P<name>.{1,1000}?)(?:\.zip)? successfully finalized\. Artifact ID (?P<id>\d{1,18})$"
)
_TEST_MERGE = re.compile(r"HEAD is now at [0-9a-f]+ Merge ([0-9a-f]{40,64}) into ([0-9a-f]{40,64})$")


class Workflow(LineReader):
    format_name = "job-log"
    markers = (b"successfully uploaded!", b"successfully finalized.", b"HEAD is now at")

    def read(self, line: str) -> None:
        found = self.reading.results
        upload = _UPLOADED.match(line) or _FINALIZED.match(line)
        if upload and len(found.uploaded_artifacts) < limits.MAX_FILES_PER_ARCHIVE:
            found.uploaded_artifacts.append((clean_text(upload["name"]), int(upload["id"]) if upload["id"] else None))
            self.reading.recognised = True
        elif (merge := _TEST_MERGE.match(line)) and not found.test_merge:  # later ones are of other repositories
            found.test_merge = merge[1], merge[2]
            self.reading.recognised = True
