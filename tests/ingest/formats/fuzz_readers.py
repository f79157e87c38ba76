"""Fuzzes every reader, with atheris: `python -m tests.ingest.formats.fuzz_readers CORPUS -max_total_time=60`."""

import gzip
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["ingest"]):
    from ingest.formats import registry
    from ingest.formats.files import archives  # noqa: F401 - it loads lazily, and must load here to be instrumented
    from tests.ingest.formats.inputs import assert_storable, one_of_each, read, tarred, zipped
    from tests.ingest.formats.test_whole_jobs import whole_run

    for entry in (*registry.LINE_READERS, *(file_format.read for file_format in registry.FILE_FORMATS)):
        registry.load(entry)


def write_seeds(corpus):
    files = {name: text.encode() for name, text in one_of_each().items()}
    files["run.log"] = whole_run().encode()
    small = {name: files[name] for name in ("report.xml", "plain.csv")}
    files |= {"a.zip": zipped(small), "a.tar": tarred(small)[:2048], "a.gz": gzip.compress(zipped(small))}
    corpus.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (corpus / name).write_bytes(content)


def read_one(content):
    assert_storable(read(content))


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
    atheris.Setup(sys.argv, read_one)
    atheris.Fuzz()
