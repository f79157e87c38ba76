"""Commands whose disk fills up say so."""

import resource
import subprocess
import sys

import pytest

from tests.support.builders import REPO, job


def on_a_full_disk(product, room, *arguments):
    with (product.folder / "out").open("w") as out:
        return subprocess.run(
            [sys.executable, "-m", "compilewatch", *arguments],
            env=product.env,
            cwd=product.folder,
            stdout=out,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        )


@pytest.mark.parametrize("unbuffered", ["1", ""])
def test_export_and_load_fail_with_the_cause(product, unbuffered):
    product.load([job(0, {f"test_{index}": 1 for index in range(3000)})])
    history = product.write("history.jsonl", product.run("export", REPO).stdout)
    product.env["PYTHONUNBUFFERED"] = unbuffered
    for arguments in (("export", REPO), ("load", history)):
        done = on_a_full_disk(product, history.stat().st_size - 100, *arguments)
        assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
        assert "File too large" in done.stderr
