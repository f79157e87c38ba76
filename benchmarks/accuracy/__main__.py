"""python -m benchmarks.accuracy [--seeds N] [--series FILE [--shuffles N]] [--history FILE]"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.accuracy import outside, replay, scoring
from benchmarks.harness import set_up_django


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy", description="Measures the analysis' accuracy.")
    parser.add_argument("--seeds", type=int, default=25, help="generated histories of each sort of job")
    parser.add_argument("--series", type=Path, help="plant steps in these outside series instead, beside two peers")
    parser.add_argument("--shuffles", type=int, default=20, help="trials for each group of outside series")
    parser.add_argument("--history", type=Path, help="replay this outside history as pull requests instead")
    options = parser.parse_args()
    if options.history:
        _print_replayed(options.history)
        return
    if not options.series:
        _print_generated(options.seeds)
        return
    try:
        _print_outside(options.series, options.shuffles)
    except ModuleNotFoundError as error:
        parser.error(f"{error.name} is missing: docs/method.md says how to install the peers")
    except (OSError, ValueError) as error:
        parser.error(f"{options.series}: {error}")


def _print_generated(seeds: int) -> None:
    print("| Simulated | Share | Count |\n|---|---|---|")
    for name, (part, whole) in scoring.score(range(seeds)).items():
        print(f"| {name} | {part / max(whole, 1):.1%} | {part:,} of {whole:,} |")


def _print_replayed(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        set_up_django(Path(folder))
        counts = replay.score(path)
    print("| Pull requests | Count | Slower | Left open | No slowdown | Faster |\n|---|---|---|---|---|---|")
    for sort, verdicts in counts.items():
        shares = " | ".join(f"{verdicts[verdict] / verdicts.total():.0%}" for verdict in replay.VERDICTS)
        print(f"| {sort} | {verdicts.total()} | {shares} |")


def _print_outside(path: Path, shuffles: int) -> None:
    scores = outside.compare_with_peers(path, shuffles)
    print("| Detector | Setting | Precision | Recall | F1 |\n|---|---|---|---|---|")
    for name, score in scores.items():
        precision, recall = score.found / max(score.reported, 1), score.found / max(score.planted, 1)
        print(f"| {name} | {score.setting} | {precision:.2f} | {recall:.2f} | {score.f1:.2f} |")


if __name__ == "__main__":
    main()
