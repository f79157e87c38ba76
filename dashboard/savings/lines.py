"""Lines to paste."""

import re
from textwrap import dedent

from dashboard.facts.recipes import CMAKE, cache_recipe
from ingest.models import Job

BY_DURATION = "--splitting-algorithm least_duration"
EVERY_CORE = '"$(getconf _NPROCESSORS_ONLN)"'

# The CMake recipe also records traces, and replaces the job's own steps. These only add to them.
_CCACHE = """\
- name: Install ccache
  run: sudo apt-get update && sudo apt-get install -y ccache
- name: Restore the compile cache
  uses: actions/cache@v6
  with:
    path: ${{ runner.temp }}/ccache
    key: ccache-${{ github.job }}-${{ strategy.job-index }}-${{ github.sha }}
    restore-keys: ccache-${{ github.job }}-${{ strategy.job-index }}-
- name: Compile through ccache
  # Before CMake first configures the build folder.
  run: |
    export CCACHE_DIR="$RUNNER_TEMP/ccache"
    ccache --zero-stats
    echo "CCACHE_DIR=$CCACHE_DIR" >> "$GITHUB_ENV"
    printf 'CMAKE_%s_COMPILER_LAUNCHER=ccache\\n' C CXX CUDA >> "$GITHUB_ENV"
# Your steps that configure and build go here.
- name: Show ccache statistics
  run: ccache --show-stats --verbose"""


def cache_steps(job: Job) -> str:
    """The steps of its recipe that name a cache."""
    if (recipe := cache_recipe(job)) is CMAKE:
        return _CCACHE
    steps = re.split(r"(?m)^(?=- )", dedent(recipe.text.partition("    steps:\n")[2]))
    named = "".join(step for step in steps if "cache" in step.lower()).rstrip()
    return named.replace("${{ runner.os }}", "${{ github.job }}-${{ strategy.job-index }}")  # a key is saved only once


def as_comment(text: str) -> str:
    """A user's text must not end the comment, nor open an expression that Actions would evaluate."""
    return "".join(character if character.isprintable() else " " for character in text).replace("${{", "$ {{")


def split_flags(shards: int, key: str = "shard", first: int = 1) -> str:
    """pytest-split counts its groups from 1."""
    shard = "${{ matrix." + key + " }}"
    return f"--splits {shards} --group {shard if first else f'$(({shard} + 1))'} {BY_DURATION}"
