"""The example workflows, and which of them fits a job."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from ingest.models import Job

JAX_WORDS = re.compile(r"\bjax", re.I)
RUST_WORDS = re.compile(r"rust|cargo", re.I)


@dataclass(frozen=True)
class Recipe:
    slug: str
    title: str
    gives: str

    @property
    def text(self) -> str:
        return _read_recipe(self.slug)


PYTEST = Recipe(
    "pytest-inductor",
    "pytest with a persisted Inductor cache",
    "Each test's time, compile time, cache hits, graph breaks and recompiles.",
)
CMAKE = Recipe(
    "cmake-ninja-ccache",
    "CMake with ninja and ccache",
    "Each file's time, memory, cache outcome and includes. The same line works for Make and meson.",
)
CARGO = Recipe("cargo", "cargo", "Each crate's time and memory, and the build's timeline.")
NIGHTLY = Recipe("nightly-benchmark", "A nightly benchmark", "Each model's compile time, and the versions in use.")
JAX = Recipe(
    "pytest-jax", "pytest with JAX's persistent cache", "Each test's tracing, lowering and XLA time, and cache hits."
)
RECIPES = (PYTEST, JAX, CMAKE, CARGO, NIGHTLY)


def cache_recipe(job: Job, more_words: str = "") -> Recipe:
    """The one that keeps this job's compile cache."""
    words = " ".join([more_words, *job.environment, *job.formats])
    if "unit" in job.counts:
        return CARGO if RUST_WORDS.search(words) else CMAKE
    return JAX if JAX_WORDS.search(words) else PYTEST


@cache
def _read_recipe(slug: str) -> str:
    return (files("dashboard") / "recipes" / f"{slug}.yml").read_text(encoding="utf-8")
