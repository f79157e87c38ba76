"""What a runner's label tells: its cores, and GitHub's price for it."""

import re

# Dollars a minute, from GitHub's "Actions runner pricing".
PRICES_DATE = "December 2026"
_STANDARD_PRICES = {"ubuntu": 0.006, "windows": 0.010, "macos": 0.062}
_SLIM, _SLIM_PRICE = "ubuntu-slim", 0.002
_LARGE_MACS = {"large": 0.077, "xlarge": 0.102}
_BY_CORES = {
    "ubuntu": {4: 0.012, 8: 0.022, 16: 0.042, 32: 0.082, 64: 0.162, 96: 0.252},
    "ubuntu-arm": {2: 0.005, 4: 0.008, 8: 0.014, 16: 0.026, 32: 0.050, 64: 0.098},
    "windows": {4: 0.022, 8: 0.042, 16: 0.082, 32: 0.162, 64: 0.322, 96: 0.552},
}

_STANDARD = re.compile(r"(ubuntu|windows|macos)-(?:latest|[\d.]+)(-arm|-intel)?")
_LARGE_MAC = re.compile(r"macos-(?:latest|\d+)-(x?large)")
# An owner names a larger runner, most often like this. Other vendors' labels start with their own names.
_LARGER = re.compile(r"(ubuntu|windows)-(?:latest|[\d.]+)(-arm(?:64)?)?-(\d+)-?cores?(-arm(?:64)?)?")
_STATED_CORES = re.compile(r"(\d+)[-_ ]?(?:cores?|vcpus?|cpus?)\b|\bcpu=(\d+)", re.I)


def github_price(runner: str, *, public: bool) -> float | None:
    """None for a runner that is not known to be GitHub's."""
    runner = runner.lower()
    if runner == _SLIM:
        return 0 if public else _SLIM_PRICE
    if standard := _STANDARD.fullmatch(runner):
        is_arm = standard.groups() == ("ubuntu", "-arm")
        return 0 if public else _BY_CORES["ubuntu-arm"][2] if is_arm else _STANDARD_PRICES[standard[1]]
    if mac := _LARGE_MAC.fullmatch(runner):
        return _LARGE_MACS[mac[1]]
    if larger := _LARGER.fullmatch(runner):
        return _BY_CORES.get(larger[1] + "-arm" * bool(larger[2] or larger[4]), {}).get(int(larger[3]))
    return None


def is_rounded(runner: str) -> bool:
    """GitHub rounds each job on its own runners up to a whole minute."""
    return github_price(runner, public=False) is not None


def cores_of(runner: str, *, public: bool) -> int | None:
    """GitHub's standard runners have more for public repositories."""
    if stated := _STATED_CORES.search(runner):
        return int(stated[1] or stated[2])
    if standard := _STANDARD.fullmatch(runner):
        return 3 if standard[1] == "macos" else 4 if public else 2
    return 1 if runner == _SLIM else None
