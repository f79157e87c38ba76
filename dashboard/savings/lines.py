"""Lines to paste. Those for a cache are cut from the recipes, which are tested as whole workflows."""

import re
from textwrap import dedent

from dashboard.queries.setup import cache_recipe
from ingest.models import Job


def cache_steps(job: Job) -> str:
    """The recipe's steps that name a cache."""
    steps = re.split(r"(?m)^(?=- )", dedent(cache_recipe(job).text.partition("    steps:\n")[2]))
    return "".join(step for step in steps if "cache" in step.lower()).rstrip()


def as_comment(text: str) -> str:
    """A user's text must not end the comment, nor open an expression that Actions would evaluate."""
    return "".join(character if character.isprintable() else " " for character in text).replace("${{", "$ {{")


def split_command(shards: int, first: int = 1) -> str:
    """pytest-split counts its groups from 1."""
    group = "${{ matrix.shard }}" if first else "$((${{ matrix.shard }} + 1))"
    return f"- run: pytest --splits {shards} --group {group} --splitting-algorithm least_duration"
