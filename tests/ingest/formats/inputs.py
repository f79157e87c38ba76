"""Builds inputs, and reads them as sync and uploads do."""

import io
import json
import tarfile
import zipfile
from pathlib import Path

from hypothesis import settings

from ingest.formats import JobReader
from ingest.schema.validation import as_results
from tests.ingest.formats import logs_by_hand

SAMPLES = Path(__file__).parent / "samples"
TEXT_SAMPLES = sorted(path for path in SAMPLES.iterdir() if path.suffix != ".gz")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def sample(name):
    return (SAMPLES / name).read_text("utf-8")


def reader_of(*contents, **named):
    reader = JobReader()
    for name, content in [*((f"input-{at}", content) for at, content in enumerate(contents)), *named.items()]:
        reader.read(io.BytesIO(content.encode() if isinstance(content, str) else content), name)
    return reader


def read(*contents, **named):
    return reader_of(*contents, **named).results()


def rows(results):
    return [(item.name, item.outcome, item.seconds) for item in results.measurements]


def junit(*cases):
    return f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites><testsuite>{"".join(cases)}</testsuite></testsuites>'


def case(name="t", time="1.5", inside="", **attributes):
    extra = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f'<testcase name="{name}" time="{time}"{extra}>{inside}</testcase>\n'


def job_log(*lines):
    return "\ufeff" + "".join(f"2026-01-02T03:04:05.1234567Z {line}\n" for text in lines for line in text.split("\n"))


def step(action, *output, **inputs):
    header = [f"##[group]Run {action}", "with:", *(f"  {key}: {value}" for key, value in inputs.items())]
    return "\n".join([*header, "##[endgroup]", *output])


def trace(source, microseconds):
    events = [
        {"ph": "X", "dur": 40, "name": "OptModule", "args": {"detail": source}},
        {"ph": "X", "dur": microseconds, "name": "ExecuteCompiler"},
        {"ph": "X", "dur": microseconds + 1, "name": "Total ExecuteCompiler", "args": {"count": 1}},
    ]
    return json.dumps({"traceEvents": events, "beginningOfTime": 1})


def cargo_page(*units):
    records = [dict(zip(("name", "target", "start", "duration"), unit, strict=True)) for unit in units]
    title = "<html>\n<title>Cargo Build Timings — app 0.1.0</title><td>rustc 1.95.0 (1 2026-04-14)</td>"
    return f"{title}\n<script>const UNIT_DATA = {json.dumps(records, indent=2)};\n</script></html>"


def zipped(files, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return data.getvalue()


def tarred(files, mode="w"):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=mode) as archive:
        for name, text in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content := text.encode() if isinstance(text, str) else text)
            archive.addfile(info, io.BytesIO(content))
    return data.getvalue()


def assert_storable(results):
    """What `load` accepts unchanged, both databases can hold."""
    record = results.to_json()
    assert as_results(json.loads(json.dumps(record, allow_nan=False))).to_json() == record


def one_of_each():
    """A small file for every reader, by a name that says which."""
    pip_hit = ("Cache Size: ~1 MB (1000 B)", "Cache restored from key: pip-1")
    return {path.name: path.read_text("utf-8") for path in TEXT_SAMPLES} | {
        "report.xml": junit(case("größe[日本]"), case("b", "2.25", '<failure message="no"/>')),
        "job.log": job_log("Image: ubuntu-24.04", step("actions/cache@v4", *pip_hit, path="pip", key="pip-2")),
        "unittest.txt": "test_a (__main__.TestJit) ... ok (0.131s)\ntest_b (__main__.TestJit) ... FAIL (1.500s)\n",
        **{f"{name.lower()}.txt": text for name, text in vars(logs_by_hand).items() if name.isupper()},
        "trace.json": trace("src/größe.cpp", 1_500_000),
        "cargo.html": cargo_page(("syn", "", 0.25, 2.5)),
        "dynamo.csv": "dev,name,batch_size,accuracy,graph_breaks,compilation_latency\nxpu,Bert,1,pass,4,31.5\n",
        "plain.csv": "name,kind,seconds\nlink größe,unit,1234.5\ndocs,test,0.25\n",
        "plain.json": '[{"name": "größe", "seconds": 1.5}]',
    }
