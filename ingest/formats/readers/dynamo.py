"""The CSVs of PyTorch's Dynamo benchmarks: a model per row."""

import re

from ingest.errors import InputError
from ingest.formats.files.source import Source
from ingest.formats.numbers import Figures, parse_number
from ingest.formats.readers import tables
from ingest.formats.reading import MESSAGE_CHARS, Reading
from ingest.schema.results import Measurement

_PARAMS = {
    key: re.compile(rf"(?<![a-z0-9])({words})(?![a-z0-9])")
    for key, words in {
        "suite": "huggingface|timm_models|timm|torchbench",
        "dtype": "amp_bf16|amp_fp16|amp|bfloat16|float16|float32|quant",
        "mode": "inference|training",
        "scenario": "accuracy|performance",
    }.items()
}
# PyTorch's own dashboard runs several of these in one job: `inductor_with_cudagraphs_huggingface_…`.
_CONFIG = re.compile(r"(?:^|/)inductor_(\w{1,80}?)_(?:huggingface|timm|torchbench)[^/]*$")
_FAILURE = re.compile(r"fail|error|oom|differ|timeout|exception|crash", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?\d")


def _is_header(columns: set[str]) -> bool:
    if "name" not in columns or {"seconds", "compile_seconds"} & columns:
        return False
    has_result = "compilation_latency" in columns or {"accuracy", "graph_breaks"} <= columns
    return has_result or {"dev", "batch_size"} <= columns


def recognises(source: Source) -> bool:
    return not source.is_json and tables.find_separator(source, _is_header) is not None


def read(source: Source, reading: Reading) -> None:
    figures = Figures(reading)
    header: list[str] = []
    for row in tables.rows(source, reading, _is_header):
        if row.header is not header:
            reading.is_digest = bool(header) or "summary" in source.path.rpartition("/")[2].lower()
            header, params = row.header, _params(source.path, row.header)
        cells = {column: cell for column, cell in row.cells.items() if not cell.endswith(".csv")}
        if "name" in cells:
            reading.add(_model(cells, params, figures))
    figures.settle()
    reading.recognised = reading.may_be_copy = True


def _params(path: str, header: list[str]) -> dict[str, str]:
    if not {"accuracy", "speedup", "compilation_latency"} & set(header):
        raise InputError("skipped: it has none of a benchmark's result columns, like the phase times beside one")
    # A summary step adds each file's name as a last column, and then joins the files.
    origin = next((name for name in header if name.endswith(".csv")), "")
    params = params_in(f"{path}/{origin}".rstrip("/"))
    if "accuracy" in header or "speedup" in header:
        params["scenario"] = "accuracy" if "accuracy" in header else "performance"
    return params


def params_in(path: str) -> dict[str, str]:
    path = path.lower()
    params = {key: found[-1] for key, words in _PARAMS.items() if (found := words.findall(path))}
    if config := _CONFIG.search(path):
        params["config"] = config[1]
    return params


def _model(cells: dict[str, str], params: dict[str, str], figures: Figures) -> Measurement:
    tag = {"tag": cells["tag"]} if cells.get("tag", "0") not in ("", "0") else {}
    model = Measurement("model", cells["name"], params=params | tag or None)
    model.outcome, cause = _outcome(cells)
    if cause:
        model.details = {"message": cause[:MESSAGE_CHARS]}
    # A model that never compiled has its row padded with zeros, which are not measurements.
    is_padded = _is_zero(cells.get("compilation_latency")) or _is_zero(cells.get("calls_captured"))
    if not _is_zero(cells.get("compilation_latency")):
        figures.set(model, "compile_seconds", cells.get("compilation_latency", ""))
    if not _is_zero(cells.get("graph_breaks")) or not (is_padded or (cause and model.compile_seconds is None)):
        figures.set(model, "graph_breaks", cells.get("graph_breaks", ""))
    return model


def _outcome(cells: dict[str, str]) -> tuple[str | None, str | None]:
    """The outcome and, for a failure, its cause."""
    status = cells.get("accuracy") or cells.get("speedup") or cells.get("compilation_latency") or ""
    if status.lower().startswith("pass"):
        return "passed", None
    if _FAILURE.search(status):
        return "timeout" if status.lower() == "timeout" else "failed", status
    if _is_zero(status):
        return "failed", "The row is all zeros: the model failed to load or run, or timed out."
    return "passed" if _NUMBER.match(status) else None, None


def _is_zero(text: str | None) -> bool:
    try:
        return text is not None and parse_number(text) == 0
    except ValueError:
        return False
