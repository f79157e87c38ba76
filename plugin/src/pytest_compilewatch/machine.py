"""The Python, the packages and the processor that the tests ran on."""

from __future__ import annotations

import platform
import subprocess
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path

# Widest first, and spelled as torch spells them.
VECTOR_ISAS = {"avx512f": "AVX512", "avx2": "AVX2", "sve": "SVE", "asimd": "NEON"}


def environment() -> dict[str, str]:
    cpu = _cpuinfo()
    flags = (cpu.get("flags") or cpu.get("Features") or "").split()
    found = {
        "python": platform.python_version(),
        "cpu": cpu.get("model name") or _arm_model(cpu) or _model_elsewhere(),
        "vector_isa": next((name for flag, name in VECTOR_ISAS.items() if flag in flags), ""),
    }
    return {key: " ".join(value.split()) for key, value in found.items() if value}


def version(module: str, distributions: tuple[str, ...] = ()) -> str | None:
    """Without importing it. `distributions` are the names it is installed under, where they are not its own."""
    with suppress(Exception):
        return str(sys.modules[module].__version__)  # torch's is a subclass of str, which xdist cannot send
    for name in distributions or (module,):
        with suppress(Exception):
            return metadata.version(name)
    return None


def _cpuinfo() -> dict[str, str]:
    with suppress(Exception), Path("/proc/cpuinfo").open(errors="replace") as file:
        first_core = file.read(16_384).partition("\n\n")[0]
        return {key.strip(): value for key, _, value in (line.partition(":") for line in first_core.splitlines())}
    return {}


def _arm_model(cpu: dict[str, str]) -> str:
    """Linux gives an Arm core no name, only the numbers of its maker and design."""
    return f"Arm {cpu.get('CPU implementer', '')} {cpu['CPU part']}" if "CPU part" in cpu else ""


def _model_elsewhere() -> str:
    with suppress(Exception):
        if sys.platform == "darwin":
            return subprocess.check_output(["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"], text=True, timeout=5)
        return platform.processor() or platform.machine()
    return ""
