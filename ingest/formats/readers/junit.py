"""JUnit XML from any producer."""

import json
import re
from functools import lru_cache

from ingest.formats.files.source import Source
from ingest.formats.numbers import Figures
from ingest.formats.readers.xml_text import XmlReport, read_xml
from ingest.formats.reading import MESSAGE_CHARS, Reading, quoted
from ingest.formats.versions import is_safe_to_keep
from ingest.schema.cache_keys import KEY, TABLE, from_words
from ingest.schema.metrics import COUNT_FIELDS, TIME_FIELDS
from ingest.schema.names import normalise
from ingest.schema.results import Measurement

_UNNAMED = "(unnamed)"
_ENVIRONMENT_PREFIX = "compilewatch.env."
_KEYS = {"compilewatch.key": KEY, "compilewatch.settings": TABLE}

# A banner that a wrapper printed may come before the XML.
_START = re.compile(r"^[ \t]*<(?:\?xml|!--|!DOCTYPE|(?:\w+:)?test(?:suite|case|run))", re.MULTILINE)
_ELEMENT = re.compile(r"<(?:\w+:)?test(?:suites?|case)[\s/>]")

_STATUSES = {
    **dict.fromkeys(("disabled", "notrun", "skipped", "skip", "ignored", "pending"), "skipped"),
    **dict.fromkeys(("fail", "failed", "failure"), "failed"),
    **dict.fromkeys(("error", "errored"), "error"),
}
_RERUNS = {"rerun", "flakyFailure", "flakyError", "rerunFailure", "rerunError"}


def recognises(source: Source) -> bool:
    start = _START.search(source.head, 0, 1024)
    if not start or "<" in source.head[: start.start()]:
        return False
    return bool(_ELEMENT.search(source.head)) or "<!ENTITY" in source.head


def read(source: Source, reading: Reading) -> None:
    report = _Report(reading)
    read_xml(source, reading, report)
    report.settle_times()


class _Report(XmlReport):
    """Expat's handlers. `start` and `end` run for every element, so they do little."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._tests = reading.results.measurements
        self._test: Measurement | None = None
        self._outer_tests: list[Measurement] = []  # a few producers put a test's parts inside it
        self._figures = Figures(reading)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.go_deeper()
        if tag == "testcase":
            if self._test:
                self._outer_tests.append(self._test)
            name, owner = attributes.get("name", "").strip(), attributes.get("classname")
            if owner and owner != name:
                owner = _node_path(owner, attributes["file"]) if "file" in attributes else owner
                name = f"{owner}::{name}" if name else owner
            try:
                self._test = test = Measurement("test", name or _UNNAMED, "passed", float(attributes["time"]))
            except (KeyError, ValueError):
                self._test = test = Measurement("test", name or _UNNAMED, "passed")
                self._figures.set(test, "seconds", attributes.get("time", ""))
            self._tests.append(test)
            if "status" in attributes:
                test.outcome = _outcome_by_status(attributes)
        elif tag == "property":
            self._property(attributes.get("name", ""), attributes.get("value", ""))
        elif ":" in tag:
            self.depth -= 1
            self.start(tag.rpartition(":")[2], attributes)
        elif self._test:
            _note_result(self._test, tag, attributes)

    def end(self, tag: str) -> None:
        self.depth -= 1
        if tag == "testcase" or (":" in tag and tag.endswith(":testcase")):
            self._test = self._outer_tests.pop() if self._outer_tests else None

    def settle_times(self) -> None:
        """Times with a decimal point never reach `Figures`, yet show what the comma in another one means."""
        has_points = any(test.seconds and test.seconds % 1 for test in self._tests)
        self._figures.settle("." if has_points else None)

    def _property(self, name: str, value: str) -> None:
        test = self._test
        if test and name in COUNT_FIELDS:
            self._figures.set(test, name, value)
        elif test and name in TIME_FIELDS and name not in ("seconds", "start"):  # suites use those words for their own
            try:
                test.set_figure(name, float(value))
            except ValueError:
                self._figures.set(test, name, value)
        elif name.startswith(_ENVIRONMENT_PREFIX):
            if is_safe_to_keep(key := name.removeprefix(_ENVIRONMENT_PREFIX), value):
                self._reading.results.environment[key] = value
        elif test and name == "node_id" and normalise("test", value) == normalise("test", test.name):
            test.name = value  # the same item, so its history goes on
        elif test and name in _KEYS:
            _set_detail(test, _KEYS[name], from_words(value))
        elif test and name == "startup" and value.lower() == "true":
            _set_detail(test, name, True)
        elif test and name in ("break_reasons", "recompile_reasons", "bypass_reasons"):
            try:
                _set_detail(test, name, json.loads(value))
            except (ValueError, RecursionError):
                self._reading.warn(f"left out {name} of {quoted(test.name)}: it is not JSON")

    def drop_unfinished_test(self) -> None:
        """Its failure may be in the part that is missing."""
        if self._test and self._test.outcome == "passed" and self._test is self._tests[-1]:
            self._tests.pop()


def _outcome_by_status(attributes: dict[str, str]) -> str:
    """For some producers this is the only mark of a skip. `run` says nothing."""
    status = "skipped" if attributes.get("result") == "skipped" else attributes["status"].lower()
    return _STATUSES.get(status, "passed")


@lru_cache(maxsize=256)
def _node_path(classname: str, file: str) -> str:
    """`tests/test_a.py::TestA` for `tests.test_a.TestA`, if the class is in that file rather than inherited from it."""
    if not file.endswith(".py"):
        return classname
    file = file.replace("\\", "/")
    module = file.removesuffix(".py").replace("/", ".")
    if not f"{classname}.".startswith(f"{module}."):
        return classname
    return file + classname[len(module) :].replace(".", "::")


def _note_result(test: Measurement, tag: str, attributes: dict[str, str]) -> None:
    if tag in ("failure", "error"):
        if test.outcome != "failed":
            test.outcome = "failed" if tag == "failure" else "error"
        message = attributes.get("message", "").strip().partition("\n")[0]
        if message and "message" not in (test.details or ()):
            _set_detail(test, "message", message[:MESSAGE_CHARS])
    elif tag in ("skipped", "skip") and test.outcome not in ("failed", "error"):
        if attributes.get("message", "").startswith("xfail-marked test passes"):
            test.outcome = "xpassed"
        else:
            test.outcome = "xfailed" if "xfail" in attributes.get("type", "").lower() else "skipped"
    elif tag in _RERUNS:
        _set_detail(test, "reruns", (test.details or {}).get("reruns", 0) + 1)


def _set_detail(test: Measurement, key: str, value: object) -> None:
    test.details = (test.details or {}) | {key: value}
