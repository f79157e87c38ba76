"""Records the pull requests once, on a busy machine, and scores the verdicts on that record as often as needed."""

import argparse
import sys
from pathlib import Path

from benchmarks.cpp_pulls.recording import record_all
from benchmarks.harness import print_rows
from benchmarks.known_answers import score

parser = argparse.ArgumentParser("python -m benchmarks.cpp_pulls", description=__doc__)
parser.add_argument("folder", type=Path, help="holds the history and its labels")
parser.add_argument("--record", metavar="LEVELDB", type=Path, help="first fill the folder, from this git clone")
options = parser.parse_args()
if options.record:
    record_all(options.record, options.folder)
sys.exit(not print_rows(score(options.folder)))
