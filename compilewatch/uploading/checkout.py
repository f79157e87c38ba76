"""What the git checkout in the current folder knows. It is only read, and nothing is fetched."""

import subprocess


def git(*arguments: str) -> str | None:
    """None if git is missing or cannot answer, as in a shallow clone."""
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, encoding="utf-8", errors="replace", check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return done.stdout.strip()


def commit(revision: str) -> str | None:
    return git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")


def branch() -> str | None:
    return git("symbolic-ref", "--quiet", "--short", "HEAD")


def origin() -> str | None:
    return git("remote", "get-url", "origin")


def message(sha: str) -> str | None:
    return git("log", "-1", "--format=%s", "--end-of-options", sha, "--")


def parents(sha: str) -> list[str]:
    """From the commit itself, which names them even in a shallow clone."""
    header = (git("cat-file", "commit", "--end-of-options", sha) or "").partition("\n\n")[0]
    return [line.removeprefix("parent ") for line in header.splitlines() if line.startswith("parent ")]


def is_local(sha: str) -> bool:
    """Whether it was made in this checkout, so that nothing that was fetched leads to it."""
    return git("for-each-ref", "--count=1", f"--contains={sha}", "refs/remotes") == ""


def merge_base(base: str, sha: str) -> str | None:
    return git("merge-base", "--end-of-options", base, sha)


def changed_files(base: str, sha: str) -> list[str] | None:
    listed = git("diff", "--name-only", "--no-renames", "--no-relative", "-z", "--end-of-options", base, sha, "--")
    return None if listed is None else list(filter(None, listed.split("\0")))
