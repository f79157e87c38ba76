"""A nightly benchmark matrix with cold caches, whose own commit stands still for days.

A new Triton slows every compile, and later one model starts to time out.
"""

from datetime import datetime, timedelta

from compilewatch.demo.jobs import SimulatedJob, header
from compilewatch.demo.project import Project, routine_message
from ingest.schema.records import JobRecord

NAME = "demo/gpu-backend"
NIGHTS = 42
TRITON_NIGHT = 26
TRITON_SLOWDOWN = 1.32
TIMEOUT_NIGHT = 37
TIMES_OUT = ("timm_models", "training", "swin_base_patch4_window7_224")
TIMEOUT_SECONDS = 1800
ON_DEMAND_NIGHTS = (12, 27, 38)
# Seconds to compile for inference.
SUITES = {
    "huggingface": {
        "AlbertForMaskedLM": 41,
        "BartForCausalLM": 56,
        "BertForMaskedLM": 47,
        "DistilBertForMaskedLM": 26,
        "ElectraForCausalLM": 44,
        "GPT2ForSequenceClassification": 52,
        "MobileBertForMaskedLM": 131,
        "T5ForConditionalGeneration": 78,
        "XLNetLMHeadModel": 112,
    },
    "timm_models": {
        "beit_base_patch16_224": 49,
        "convnext_base": 74,
        "dm_nfnet_f0": 68,
        "ghostnet_100": 83,
        "inception_v3": 71,
        "mobilenetv3_large_100": 54,
        "repvgg_a2": 36,
        "swin_base_patch4_window7_224": 148,
    },
}
MODES = {"inference": 1.0, "training": 2.3}
DTYPES = {"float32": 1.0, "bfloat16": 1.12}
COLUMNS = "dev,name,batch_size,speedup,abs_latency,compilation_latency,calls_captured,unique_graphs,graph_breaks"


def simulate(end: datetime) -> Project:
    project = Project(NAME, end, NIGHTS, hours_apart=24)
    for night in range(NIGHTS):
        if night % 4 == 0:
            subject = project.random.choice(["the pooling kernels", "the launcher", "the allocator"])
            revision = project.commit(night, routine_message(project.random, subject))
        time = end - timedelta(days=NIGHTS - night) + timedelta(hours=2)
        run = project.start_run("Nightly", revision, "schedule", time)
        for suite in SUITES:
            _benchmark(project, run, suite, night)
        if night in ON_DEMAND_NIGHTS:
            run = project.start_run("Nightly", revision, "workflow_dispatch", time + timedelta(hours=11))
            _benchmark(project, run, "huggingface", night)
    return project


def _benchmark(project: Project, run: JobRecord, suite: str, night: int) -> None:
    job = project.start_job(run, f"inductor ({suite})", "self-hosted, gpu")
    versions = {
        "TORCH_VERSION": "2.13.0",
        "TRITON_VERSION": "3.7.0" if night >= TRITON_NIGHT else "3.6.1",
        "DRIVER_VERSION": "25.18.3",
        "GCC_VERSION": "13.3.0",
    }
    job.step("Install", job.chore(190), header("ci/install.sh", "env", versions))
    files = {}
    for dtype in DTYPES:
        for mode in MODES:
            rows, seconds = zip(*(_row(job, suite, dtype, mode, model, night) for model in SUITES[suite]), strict=True)
            files[f"inductor_{suite}_{dtype}_{mode}_performance.csv"] = "\n".join([COLUMNS, *rows, ""])
            job.step(f"Benchmark {dtype} {mode}", sum(seconds), header(f"ci/benchmark.sh {suite} {dtype} {mode}"))
    job.upload(files)


def _row(job: SimulatedJob, suite: str, dtype: str, mode: str, model: str, night: int) -> tuple[str, float]:
    """The model's row, and how long it kept the runner."""
    if night >= TIMEOUT_NIGHT and (suite, mode, model) == TIMES_OUT and dtype == "bfloat16":
        return f"cuda,{model},0,timeout,0,0,0,0,0", TIMEOUT_SECONDS
    size = SUITES[suite][model]
    compiling = job.timed(size * MODES[mode] * DTYPES[dtype] * (TRITON_SLOWDOWN if night >= TRITON_NIGHT else 1))
    speedup, latency_ms = job.random.gauss(1.4, 0.02), job.timed(size * MODES[mode] / 3)
    return f"cuda,{model},16,{speedup:.4f},{latency_ms},{compiling},{size * 9},1,0", compiling + job.timed(20)
