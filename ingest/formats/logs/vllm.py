"""vLLM's compile times, for the test that pytest is running as they are printed."""

import re
from collections import defaultdict
from dataclasses import dataclass

from ingest.formats.logs.lines import LineReader, Scene
from ingest.formats.reading import Rank, Reading
from ingest.schema.results import Measurement

_MESSAGE = re.compile(
    r"(?:(?P<dynamo>Dynamo bytecode transform time:)"
    r"|(?P<miss>Compiling a graph for .{1,80}? takes)"
    r"|(?P<hit>Directly load the compiled graph.{1,80}? from the cache, took)"
    r"|(?P<total>torch\.compile (?:takes|took|and initial profiling/warmup run together took)))"
    r" (?P<seconds>\d{1,9}\.\d+) s|(?P<loaded>Directly load AOT compilation from path)"
)
# `(Worker_TP1 pid=7)`, `(VllmWorker rank=1 pid=7)` or `(EngineCore_DP0 pid=7)`.
_PROCESS = re.compile(r"\(([A-Za-z][\w =]{0,60}) pid=\d+")
_LINE_CHARS = 5_000


@dataclass
class _Worker:
    """vLLM prints the parts of a compile and then their total, which replaces them."""

    finished: float = 0
    parts: float = 0
    hits: int = 0
    misses: int = 0
    loads: int = 0  # of a model that was compiled ahead of time, whose graphs may be listed as hits too


class Vllm(LineReader):
    """The workers of one model compile side by side, so the slowest counts."""

    format_name = "vllm"
    rank = Rank.REMARK
    finds_parts = False
    markers = (b"bytecode transform time", b"Compiling a graph", b"Directly load ", b"torch.compile ")

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._test: str | None = None
        self._workers: dict[str, _Worker] = defaultdict(_Worker)

    def read(self, line: str) -> None:
        if not (message := _MESSAGE.search(line := line[-_LINE_CHARS:])):
            return
        if self._test != self.scene.running_test:
            self.finish()
            self._test = self.scene.running_test
        processes = _PROCESS.findall(line, 0, message.start())
        worker = self._workers[re.sub(r"\D", "", "".join(processes[-1:])).lstrip("0")]
        if message["loaded"]:
            worker.loads += 1
        elif message["total"]:
            worker.finished, worker.parts = worker.finished + float(message["seconds"]), 0
        else:
            worker.parts += float(message["seconds"])
            worker.hits += bool(message["hit"])
            worker.misses += bool(message["miss"])

    def waiting(self) -> int:
        return len(self._workers)

    def finish(self) -> None:
        if not self._workers:
            return
        slowest = max(self._workers.values(), key=lambda worker: worker.finished + worker.parts)
        seconds = round(slowest.finished + slowest.parts, 3)
        item = Measurement("test", self._test or "vLLM's torch.compile", compile_seconds=seconds)
        if (hits := max(slowest.hits, slowest.loads)) or slowest.misses:
            item.cache_hits, item.cache_misses = hits, slowest.misses
        if self._test:
            self.reading.add(item)
        else:  # a server, or output that pytest held back: it may belong to any test
            self.reading.add_total(item, has_timed_parts=self.scene.parts_read() > 0)
        self._workers.clear()
