"""What a remote cache answered, in a few words. The tool's message is not kept: it may hold an address or a token."""

import re
from http import HTTPStatus

from ingest.formats.reading import Reading
from ingest.schema.results import Cache

_STATUS = re.compile(r"(?:[Ss]tatus(?: code)?:?|Exception:|Cache:|HTTP(?:/[\d.]+)?) ([45]\d\d)\b")
_WORDS = re.compile(
    r"UNAUTHENTICATED|PERMISSION_DENIED|RESOURCE_EXHAUSTED|DEADLINE_EXCEEDED|UNAVAILABLE"  # gRPC's
    r"|PermissionDenied|RateLimited|[Uu]nauthorized|Connection (?:refused|reset)|timed out"
)
_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_LINES = 8  # Bazel and sccache may give the status some lines below their message


class Refusals:
    """Keeps the most telling answer as the tool's `remote_error`: the first status, else words, else "an error"."""

    def __init__(self, reading: Reading, tool: str, message: str) -> None:
        self._reading, self._tool, self._message = reading, tool, re.compile(message)
        self._answer = "an error"
        self._lines_left = 0

    def read(self, line: str) -> bool:
        """Returns whether the next line may say more."""
        if self._answer[0].isdigit() or not (self._lines_left or self._message.search(line)):
            return False
        self._lines_left = (self._lines_left or _LINES) - 1
        if status := _STATUS.search(line):
            self._answer = f"{status[1]} {_PHRASES.get(int(status[1]), '')}".strip()
        elif words := _WORDS.search(line):
            self._answer = words[0]
        self._reading.add_counts(Cache(self._tool, remote_error=self._answer))
        return self._lines_left > 0
