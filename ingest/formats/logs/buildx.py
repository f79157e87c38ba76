"""The layers of `docker build` and `docker buildx`, as BuildKit's plain progress shows them."""

import re
from dataclasses import dataclass

from ingest.formats.logs.lines import STEP_START, LineReader, Scene, title_of
from ingest.formats.reading import Reading
from ingest.schema.results import Cache, Measurement

_LINE = re.compile(r"#(\d{1,6}) (.+)")
# A layer's number changes when another is put before it, so it is no part of the name.
_LAYER = re.compile(r"\[(?:([^\]]{1,200}?) )?? *\d+/\d+\] ([A-Z]+ .*)")
_EXPORT = re.compile(r"(?:exporting (?:cache )?to|importing to) \w[\w .-]{0,60}$")
_END = re.compile(r"CACHED$|DONE (\d{1,9}\.\d+)s$|ERROR\b|CANCELED$")


@dataclass
class _Layer:
    heading: str
    item: Measurement
    is_cacheable: bool
    is_cached: bool = False
    has_parts: bool = False


class Buildx(LineReader):
    """Layers are built side by side. BuildKit repeats a layer's heading whenever its output takes over."""

    format_name = "buildx"
    finds_parts = False
    markers = (
        *(b"] RUN ", b"] COPY ", b"] ADD ", b"] FROM ", b"] WORKDIR ", b" exporting ", b" importing to "),
        *(b"#1 [internal] ", STEP_START.encode()),
    )
    common_markers = (b" DONE ", b" CACHED", b"ERROR", b" CANCELED", b" extracting sha256")

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._layers: dict[str, _Layer] = {}
        self._shown: _Layer | None = None
        self._parts_read = 0

    def read(self, line: str) -> None:
        if line.startswith((STEP_START, "#1 [internal] ")):  # each build numbers its layers from 1
            self.finish()
        elif numbered := _LINE.match(line):
            number, text = numbered.groups()
            self._note_parts()
            if layer := _LAYER.match(text):
                stage = f"[{layer[1].strip()}] " if layer[1] and layer[1].strip() else ""
                self._show(number, text, stage + layer[2], is_cacheable=not layer[2].startswith("FROM "))
            elif _EXPORT.match(text) and number not in self._layers:
                self._show(number, text, text, is_cacheable=False)
            elif text.startswith("extracting sha256") and number in self._layers:  # it is downloaded, and not built
                self._layers[number].is_cached |= self._layers[number].is_cacheable
            elif (end := _END.match(text)) and number in self._layers:
                self._end(self._layers[number], end)

    def waiting(self) -> int:
        return len(self._layers)

    def finish(self) -> None:
        if not self._layers:
            return
        self._note_parts()
        ended = [layer for layer in self._layers.values() if layer.item.outcome]
        for layer in ended:
            if layer.is_cacheable:
                layer.item.cache_hits, layer.item.cache_misses = int(layer.is_cached), int(not layer.is_cached)
            if layer.is_cached:  # it has a time only if it was downloaded
                layer.item.seconds = layer.item.seconds or 0
            self.reading.add_total(layer.item, has_timed_parts=layer.has_parts)
        if cached := [layer.is_cached for layer in ended if layer.is_cacheable]:
            self.reading.add_counts(Cache("buildx", hits=sum(cached), misses=len(cached) - sum(cached)))
        self._layers, self._shown, self.listening = {}, None, False

    def _show(self, number: str, heading: str, name: str, *, is_cacheable: bool) -> None:
        known = self._layers.get(number)
        if known and known.item.outcome and known.heading.partition("] ")[2] != heading.partition("] ")[2]:
            self.finish()
        new = _Layer(heading, Measurement("unit", title_of(name)), is_cacheable)
        self._shown, self.listening = self._layers.setdefault(number, new), True

    def _end(self, layer: _Layer, end: re.Match[str]) -> None:
        """A layer may be done more than once, and its time is then the sum so far."""
        if end[0] != "CANCELED":
            layer.item.outcome = "failed" if end[0] == "ERROR" else "passed"
        layer.is_cached |= end[0] == "CACHED"
        layer.item.seconds = float(end[1]) if end[1] else layer.item.seconds
        self._shown = None

    def _note_parts(self) -> None:
        parts_read, self._parts_read = self._parts_read, self.scene.parts_read()
        if self._shown and self._parts_read > parts_read:
            self._shown.has_parts = True
