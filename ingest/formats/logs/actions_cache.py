"""Restores from and saves to the Actions cache, by actions/cache and the actions built on its library."""

import re
from collections.abc import Callable

from ingest import limits
from ingest.formats.logs.lines import STEP_START, LineReader, Scene, text_of
from ingest.formats.reading import Reading
from ingest.schema.names import shared_length
from ingest.schema.results import ACTIONS_CACHE, Cache

_STEP = re.compile(r"##\[group\]Run (?:([\w.-]+/[\w./-]+)@\S+$)?")
_INPUT = re.compile(r"  ([\w-]+):(?: (.*))?$")
_DESCRIBES_A_CACHE = re.compile(r"  (?:key|path|cache):")
# What `gh run view --log` leaves in front of the later lines of a value.
_JOB_AND_STEP = re.compile(r"^[^\t]*\t[^\t]*(?:\t|$)")
_ANNOTATION = re.compile(r"(?:##)?\[(?:warning|error)\]|(?:Warning|Error): ")
REFUSAL = re.compile(
    r"Unable to reserve cache with key (?P<key>.{1,600}?)"
    r"(?:, another job may be creating this cache\.|\.(?= More details))"
    r"(?: More details: (?!undefined$)(?P<details>.+))?"
)
_TOO_LARGE = re.compile(r"(\d{1,15}) (?:B\)|bytes) is over the ")
_RESTORE_KEYS = 10  # the most that the service takes
ERROR_CHARS = 300
_SHARED_CHARS = 7  # two keys of one cache start alike for at least as long as `ccache-`


class ActionsCache(LineReader):
    """One restore prints several lines and its save comes much later, in a post step that names no action."""

    format_name = "actions-cache"
    markers = (
        *(STEP_START.encode(), b"Post job cleanup", b"Cache ", b"ache is not found", b"cache found", b"cache key "),
        *(b"ache saved with", b"ache hit occurred", b"Failed to save", b"Failed to restore"),
        *(b"cache with key", b"Saving cache", b"cache using key", b"Sent ", b"Path Validation"),
    )

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._caches = reading.results.caches
        self._saves = 0
        self._key_is_next = self._is_full = False
        self._exact_keys: set[str] = set()
        self._begin_step(None)

    def _begin_step(self, action: str | None, header: str = "") -> None:
        self._action = action
        self._inputs = _inputs_in(header) if header else {}
        self._asked = self._inputs.get("key") if self._takes_whole_key() else None
        self._restored: Cache | None = None
        self._announced = False  # by the library; the action has yet to say what it restored
        self._saving: Cache | None = None
        self._size_bytes: int | None = None
        self._error: str | None = None

    def read(self, line: str) -> bool:
        if self._is_full or self.scene.in_gradle_cache:
            return False
        if line.startswith(STEP_START):
            self._open_step(line)
            return False
        if self._key_is_next:
            self._asked, self._key_is_next = line.strip(), False
            return False
        annotation = _ANNOTATION.match(line)
        if message := _MESSAGE.match(line, annotation.end() if annotation else 0):
            group = message.lastindex or 0
            self._is_full = not has_room(self.reading, self._saves)
            if not self._is_full:
                _HANDLERS[group - 1](self, message[group])
        return self._key_is_next

    def finish(self) -> None:
        self._end_step()

    def _open_step(self, line: str) -> None:
        self._end_step()
        step = _STEP.match(line)
        action = step[1] if step else None
        self._begin_step(action, self.scene.rest_of_group() if action else "")

    def _takes_whole_key(self) -> bool:
        """Other actions, such as rust-cache and ccache-action, build their key around the input of that name."""
        return "path" in self._inputs or (self._action or "").startswith("actions/cache")

    def _end_step(self) -> None:
        if self._error and (cache := self._saving or self._last_unsaved()):
            cache.fail_save(self._error)
            cache.oversize_bytes = int(size[1]) if (size := _TOO_LARGE.search(self._error)) else None
        elif self._saving and self._saving.saved and self._size_bytes is not None:
            self._saving.saved_bytes = self._size_bytes

    def _post_step(self, _: str) -> None:
        self._end_step()
        self._begin_step(None)

    def _new_cache(self, state: str | None, key: str | None) -> Cache:
        path = self._inputs.get("path") or self._inputs.get("cache")
        path = path[:1000] if path and path not in ("true", "false") else None
        cache = self.reading.add_cache(Cache(ACTIONS_CACHE, state, key, action=self._action, path=path))
        if "key" in self._inputs and self._takes_whole_key() and not (self._action or "").endswith("/save"):
            cache.restore_keys = _listed(self._inputs.get("restore-keys", "").split("\n"))
        return cache

    # Restores

    def _key_follows(self, _: str) -> None:
        self._key_is_next = True

    def _trying(self, key: str) -> None:
        self._asked, self._restored = key, None

    def _size(self, size: str) -> None:
        if self._announced and self._restored:
            self._restored.bytes = int(size)
        else:
            self._size_bytes = int(size)

    def _announce(self, key: str, state: str | None) -> None:
        """Every action's library prints this first. For some actions it is all that is printed."""
        if self._restored:  # one step may restore several caches
            self._asked = self._restored = None
        if state is None:
            self._asked = self._asked or key  # some versions print the key asked for, whichever was found
            self._exact_keys.add(key)
        self._hit(key, state)
        self._announced = True

    def _found_exact(self, key: str) -> None:
        self._announce(key, None)

    def _found_by_prefix(self, key: str) -> None:
        self._announce(key, "partial")

    def _hit(self, key: str, state: str | None = None) -> None:
        """Until the post step says more, a restore that names no key of its own is taken as exact."""
        cache = self._restored
        if not cache or not (self._announced or cache.restored_key in (None, key)):
            cache = self._restored = self._new_cache(None, self._asked)
        self._announced = False
        cache.restored_key, cache.error = key, None
        self.scene.restored.append(cache)
        cache.state = state or ("partial" if cache.state == "partial" else _state(cache.key, key))
        if cache.state == "hit":
            cache.key = key
        if self._size_bytes is not None:
            cache.bytes, self._size_bytes = self._size_bytes, None

    def _confirm_exact(self, key: str) -> None:
        self._exact_keys.add(key)

    def _restored_with_verdict(self, text: str) -> None:
        key, _, full_match = text.rpartition('" full match: ')
        self._hit(key, "hit" if full_match.startswith("true") else "partial")

    def _miss(self, keys: str) -> None:
        key = self._asked or keys.partition(", ")[0] or None
        cache = self._restored
        if cache and (cache.error or key in (None, cache.key)):
            cache.state, cache.key, cache.restored_key = "miss", key or cache.key, None
        else:
            self._restored = self._new_cache("miss", key)

    def _miss_of_all(self, keys: str) -> None:
        """The line lists every key that was tried, which is all there is to go by in a log without inputs."""
        self._miss(keys)
        if (cache := self._restored) and cache.restore_keys is None and cache.key:
            cache.restore_keys = _listed(keys.removeprefix(cache.key).split(", "))

    def _tool_miss(self, tool: str) -> None:
        self._miss("")
        if self._restored:
            self._restored.path = self._restored.path or tool

    def _restore_failed(self, text: str) -> None:
        cache = self._restored = self._restored or self._new_cache("miss", self._asked)
        self._announced = False
        cache.state, cache.restored_key, cache.error = "miss", None, text[:ERROR_CHARS]

    # Saves

    def _last_unsaved(self) -> Cache | None:
        """Post steps run in the reverse order of their restores."""
        return next((cache for cache in reversed(self._caches) if cache.saved is None and cache.state != "hit"), None)

    def _saved_to(self, key: str) -> Cache:
        """The restore that this key belongs to, or a new record for a save with no restore."""
        self._saves += 1
        unsaved = [cache for cache in reversed(self._caches) if cache.saved is None]
        cache = next((cache for cache in [*unsaved, *self._caches] if cache.key == key), None)
        if not cache and not self._asked:
            candidates = [cache for cache in unsaved if self._may_have_asked_for(cache, key)]
            cache = max(candidates, key=lambda cache: _likeness(cache, key), default=None)
        cache = cache or self._new_cache(None, key)
        cache.key = key
        if cache.restored_key:
            cache.state = _state(key, cache.restored_key)
        return cache

    def _may_have_asked_for(self, cache: Cache, key: str) -> bool:
        """actions/cache always shows the key that it asks for. Others may show only the one that they found."""
        if (cache.action or "").startswith("actions/cache") or cache.key not in (None, cache.restored_key):
            return False
        return cache.key not in self._exact_keys and _likeness(cache, key) >= 0

    def _saved(self, key: str) -> None:
        cache = self._saving = self._saved_to(key)
        cache.saved = True  # until the step ends: some actions say so before they try, or after a failure
        if self._size_bytes is not None:
            cache.saved_bytes, self._size_bytes = self._size_bytes, None

    def _saving_rust(self, _: str) -> None:
        unsaved = (cache for cache in reversed(self._caches) if cache.saved is None and cache.state != "hit")
        if cache := next((cache for cache in unsaved if cache.key == self._asked), None) or self._last_unsaved():
            self._saving, cache.saved = cache, True

    def _save_failed(self, text: str) -> None:
        """The library blames another job for any refusal. The real reason comes before that, or after it as details."""
        refusal = REFUSAL.match(text)
        if not (refusal and self._error):
            self._error = ((refusal and refusal["details"]) or text)[:ERROR_CHARS]
        if refusal and not self._saving:
            self._saving = self._saved_to(refusal["key"])
        elif not self._saving and self._asked:
            self._saving = self._saved_to(self._asked)


def _inputs_in(header: str) -> dict[str, str]:
    """Those of a step's inputs that describe a cache. A path or the restore keys may run over several lines."""
    inputs: dict[str, str] = {}
    name = None
    for raw_line in header.split("\n") if _DESCRIBES_A_CACHE.search(header) else ():
        if given := _INPUT.match(line := text_of(raw_line.encode())):
            name = given[1]
            inputs[name] = given[2] or ""
        elif name in ("path", "restore-keys") and (more := _JOB_AND_STEP.sub("", line).strip()):
            inputs[name] += f"\n{more}"
    return inputs


def _listed(keys: list[str]) -> list[str]:
    return [key.strip()[:1000] for key in keys if key.strip()][:_RESTORE_KEYS]


def has_room(reading: Reading, saves: int = 0) -> bool:
    if max(len(reading.results.caches), saves) < limits.MAX_CACHES_PER_LOG:
        return True
    reading.warn(f"has more caches than the limit of {limits.MAX_CACHES_PER_LOG:,} a log; the rest are left out")
    return False


def _state(asked: str | None, restored: str) -> str:
    return "hit" if asked in (None, restored) else "partial"


def _likeness(cache: Cache, key: str) -> int:
    if cache.restored_key:
        return shared_length(cache.restored_key, key) - _SHARED_CHARS
    return len(cache.path) if cache.path and cache.path in key else 0


# Each pattern has one group, whose text goes to its handler.
_MESSAGES: dict[str, Callable[[ActionsCache, str], object]] = {
    r"(Post job cleanup)": ActionsCache._post_step,
    r"(Cache Key):$": ActionsCache._key_follows,
    r"Trying to restore (?:\w+ )?cache from GitHub Actions cache with key: (.+)": ActionsCache._trying,
    r"Cache Size: ~\d+ MB \((\d{1,15}) B\)": ActionsCache._size,
    r"Sent \d+ of (\d{1,15}) \(": ActionsCache._size,
    r"Cache hit for: (.+)": ActionsCache._found_exact,
    r"Cache hit for restore-key: (.+)": ActionsCache._found_by_prefix,
    r"Cache (?:found and can be )?restored from key: (.+)": ActionsCache._hit,
    r"(?:\w+ )?cache restored from GitHub Actions cache with key: (.+)": ActionsCache._hit,
    r'(?:Restored from|Found) cache key "(.+" full match: \w+)': ActionsCache._restored_with_verdict,
    r'Restored from cache key "(.+)"\.': ActionsCache._hit,
    r"Cache not found for (?:input )?keys: (.+)": ActionsCache._miss_of_all,
    r"No GitHub Actions cache found for key: (.+)": ActionsCache._miss,
    r"Failed to restore cache entry\. Exiting as fail-on-cache-miss is set\. Input key: (.+)": ActionsCache._miss,
    r"(?:No cache found\.|Cache is not found)()$": ActionsCache._miss,
    r"([\w.-]+) cache is not found$": ActionsCache._tool_miss,
    r"(Cache restore skipped: .+)": ActionsCache._restore_failed,
    r"(Cache size of .+ is over the .+)": ActionsCache._save_failed,
    r"(Cache save skipped: .+)": ActionsCache._save_failed,
    r"Failed to restore: (.+)": ActionsCache._restore_failed,
    r"(?:\w+ )?[Cc]ache saved with (?:the )?key: (.+)": ActionsCache._saved,
    r'Save cache using key "(.+)"\.': ActionsCache._saved,
    r"\.\.\. (Saving cache) \.\.\.": ActionsCache._saving_rust,
    r"(?:Failed to save|Cache reservation failed): (.+)": ActionsCache._save_failed,
    r"(?:\w+ )?[Cc]ache hit occurred on (?:the primary )?key (.+), not saving": ActionsCache._confirm_exact,
    r"((?:Unable to (?:reserve|finalize) cache with key|Path Validation Error:) .+)": ActionsCache._save_failed,
}
_MESSAGE = re.compile("|".join(_MESSAGES))
_HANDLERS = list(_MESSAGES.values())
