"""What PyTorch's Dynamo benchmarks print for each model. Only the log tells a time-out from a crash."""

import re

from ingest.formats.logs.lines import STEP_START, LineReader, Scene
from ingest.formats.readers.dynamo import params_in
from ingest.formats.reading import Reading
from ingest.schema.results import Measurement

_MODEL = re.compile(r"(?:^|\] ?)(?:cuda|cpu|xpu|mps|hpu|npu|xla|mtia) +(eval|train) +([\w./+-]{1,200})(?: +(.*))?$")
_STATUS = re.compile(
    r"(?:(?P<passed>pass|pass_due_to_skip|PASS)|(?P<speedup>\d+\.\d+x(?: .{0,60})?)|(?P<timeout>TIMEOUT|timeout)"
    r"|(?P<failed>\w{0,30}(?:fail_\w{1,30}|_fail|OOM|_differ)|FAIL|ERROR|Run failed with return code: +-?\d+))$"
)
_COMPILE_TIME = re.compile(
    r"(?:Compilation time(?: \(from dynamo_timed\))?: |TIMING:.{0,2000}? entire_frame_compile:)(\d{1,9}\.\d+)"
)
_BREAKS = re.compile(r"Dynamo produced \d+ graph.{1,40} with (\d{1,9}) graph breaks")
_COMMAND = re.compile(r"benchmarks/dynamo/(?:huggingface|timm_models|torchbench)\.py .*")
_OUTPUT = re.compile(r"--output[= ](\S+)")
_MODES = {"eval": "inference", "train": "training"}
_OUTPUT_LINES = 5_000


class DynamoLog(LineReader):
    format_name = "dynamo-log"
    markers = (b" eval ", b" train ", b"benchmarks/dynamo/", b"TIMEOUT", b"TIMING:", b"Dynamo produced")

    def __init__(self, reading: Reading, scene: Scene) -> None:
        super().__init__(reading, scene)
        self._params = params_in(reading.file)  # some teams keep a log beside each CSV, under the same name
        self._model: Measurement | None = None
        self._lines_left = 0

    def read(self, line: str) -> bool:
        if named := _MODEL.search(line, 0, 1_000):
            params = self._params | {"mode": _MODES[named[1]]}
            self._model, self._lines_left = Measurement("model", named[2], params=params), _OUTPUT_LINES
            self.reading.add(self._model)
            line = named[3] or ""
        elif line.startswith(STEP_START):
            self._model = None
        elif (command := _COMMAND.search(line, 0, 1_000)) and "$" not in line and "File " not in line:
            output = _OUTPUT.search(command[0])
            self._params = params_in(command[0]) | params_in(output[1] if output else "")
        if self._model:
            self._read_result(self._model, line.strip())
        self._lines_left -= 1
        return bool(self._model and not self._model.outcome and self._lines_left > 0)

    def finish(self) -> None:
        """Only a result that passed shows the scenario. The others have that of the model before, or the first."""
        all_params = [model.params for model in self.reading.results.measurements if model.params]
        scenario = next((params["scenario"] for params in all_params if "scenario" in params), None)
        for params in all_params if scenario else ():
            scenario = params.setdefault("scenario", scenario or "")
        # A job's log says less about each model than the logs that it uploads.
        self.reading.is_digest = "suite" not in self._params

    def _read_result(self, model: Measurement, line: str) -> None:
        if (time := _COMPILE_TIME.match(line)) and model.compile_seconds is None:
            model.compile_seconds = float(time[1]) or None
        elif breaks := _BREAKS.match(line):
            model.graph_breaks = int(breaks[1]) if model.outcome == "passed" or int(breaks[1]) else None
        elif not model.outcome and (status := _STATUS.match(line)):
            model.outcome = "passed" if status["speedup"] else status.lastgroup
            if status["failed"]:
                model.details = {"message": line}
            elif model.outcome == "passed":
                model.params = (model.params or {}) | {"scenario": "performance" if status["speedup"] else "accuracy"}
