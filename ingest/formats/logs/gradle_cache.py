"""What setup-gradle and gradle-build-action restore from the Actions cache, and save to it."""

import re

from ingest.formats.logs.actions_cache import ERROR_CHARS, REFUSAL, has_room
from ingest.formats.logs.lines import STEP_START, LineReader, Scene
from ingest.formats.reading import Reading
from ingest.schema.results import ACTIONS_CACHE, Cache

_GROUPS = ("##[group]Restore Gradle state from cache", "##[group]Caching Gradle state")
_MESSAGE = re.compile(
    r"(?:##\[warning\])?(?:Cache Size: ~\d+ MB \((?P<size>\d{1,15}) B\)"
    r"|Cache hit for(?: restore-key)?: (?P<found>.+)"
    r"|Restored Gradle User Home from cache key: (?P<home_found>.+)"
    r"|Restored [\w -]{1,60} with key (?P<restored>.+?) to "
    r"|Did not restore [\w -]{1,60} with key (?P<missed>.+?) to "
    r"|(?P<home_missed>Gradle User Home cache not found)"
    r"|Failed to restore(?: \S+)?: (?P<not_restored>.+)"
    r"|(?:Saved cache entry with key |Caching .{1,2000}? cache key: )(?P<saved>.+?)(?: from .*)?$"
    r"|Cache reservation failed: (?P<reason>.+)"
    r"|Failed to save(?P<not_saved>.+))"
)
_NOT_RESTORED = re.compile(r"(?:Cache is (?:disabled|write-only)|Gradle User Home already exists): will not restore ")
_KEY_AND_ERROR = re.compile(r" and key: (\S+): (.+)")


class GradleCache(LineReader):
    """Gradle's home comes first, by a key that holds the commit. Its parts follow side by side, by exact keys."""

    format_name = "setup-gradle"
    markers = (*(group.encode() for group in _GROUPS), b": will not restore ")

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._entries: dict[str, Cache] = {}
        self._sizes: list[int | None] = []  # of the downloads that are being unpacked
        self._reason: str | None = None

    def read(self, line: str) -> bool:
        if line in _GROUPS:
            self.scene.in_gradle_cache = True
            self._entries = {} if line == _GROUPS[0] else self._entries
            self._sizes, self._reason = [], None
        elif _NOT_RESTORED.match(line) and has_room(self.reading):
            # A home that is there already, or that another step restored, was not missed.
            state = "miss" if line.startswith("Cache is") and not self.scene.restored else None
            self._entries = {}
            self._entry(None).state, self._entry(None).error = state, line[:ERROR_CHARS]
        elif line.startswith(("##[endgroup]", STEP_START, "Post job cleanup")):
            self.scene.in_gradle_cache = False
        elif self.scene.in_gradle_cache and (message := _MESSAGE.match(line)) and has_room(self.reading):
            self._read_message(message.lastgroup or "", message[message.lastindex or 0])
        return self.scene.in_gradle_cache

    def _read_message(self, kind: str, text: str) -> None:
        if kind == "size":  # it names no key, so with several under way none can be told
            self._sizes = [None] * (len(self._sizes[:100]) + 1) if self._sizes else [int(text)]
        elif kind in ("found", "home_found", "restored"):
            self._note_restore(kind, text)
        elif kind == "missed":
            self._entry(text).state, self._entry(text).key = "miss", text
        elif kind == "home_missed":
            self._entry(None).state, self._entry(None).restored_key = "miss", None
        elif kind == "not_restored" and len(self._entries) <= 1:
            self._entry(None).error = text[:ERROR_CHARS]
        elif kind == "saved":
            entry = self._asked_for(text)
            entry.saved = entry.saved is not False
        elif kind == "reason":
            self._reason = text
        elif kind == "not_saved":
            self._note_failed_save(text)

    def _note_restore(self, kind: str, key: str) -> None:
        """`restored` gives the key that was asked for, and the others the key that was found."""
        entry = self._asked_for(key) if kind == "restored" else self._entry(key)
        if kind != "restored" or not entry.restored_key:
            entry.restored_key = key
        _set_state(entry)
        if kind != "found" and self._sizes:
            entry.bytes = self._sizes.pop()

    def _note_failed_save(self, text: str) -> None:
        if refusal := REFUSAL.search(text):
            self._asked_for(refusal["key"]).fail_save((self._reason or refusal["details"] or refusal[0])[:ERROR_CHARS])
        elif failure := _KEY_AND_ERROR.search(text):
            self._asked_for(failure[1]).fail_save(failure[2][:ERROR_CHARS])

    def _asked_for(self, key: str) -> Cache:
        entry = self._entry(key)
        entry.key = key
        _set_state(entry)
        return entry

    def _entry(self, key: str | None) -> Cache:
        """Only the home's key has bars in it."""
        name = key if key and "|" not in key else ""
        if name not in self._entries:
            self._entries[name] = self.reading.add_cache(Cache(ACTIONS_CACHE, action="gradle/actions/setup-gradle"))
        return self._entries[name]


def _set_state(entry: Cache) -> None:
    if entry.restored_key:
        entry.state = "hit" if entry.key in (None, entry.restored_key) else "partial"
