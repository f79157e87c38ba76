"""Which keys and values may be kept as a job's environment."""

import re

_SECRET_KEY = re.compile(r"_(?:KEYS?|PASS|PWD|PAT|AUTH|SALT|DSN)_|TOKEN(?!IZER)|SECRET|PASSW|CREDENTIAL|PRIVATE|APIKEY")
_SECRET_VALUE = re.compile(r"\*\*\*|\[MASKED\]|://|\bgh[pousr]_|github_pat_|\bAKIA|\bxox[abp]-|\bhf_\w{20}|\bsk-")
_VALUE_CHARS = 200
_VERSION_KEY = re.compile(r"VERSION|(?:^|_)(?:VER|COMMIT|REV|REVISION|TOOLCHAIN)(?:$|_)|_SHA1?$")
# These change with every run or commit, and would make each one look like a new environment.
_ABOUT_THE_RUN = re.compile(
    r"^(?:GITHUB|CI|RUNNER|ACTIONS|BUILDKITE|CIRCLE|SETUPTOOLS_SCM)_"
    r"|(?:^|_)(?:PR|PULL|HEAD|BASE|MERGE|RUN|JOB|DATE|TIME|TIMESTAMP|ELAPSED|DURATION|SECONDS|MESSAGES?|CACHE)(?:$|_)"
    r"|^(?:(?:GIT|SHORT|LAST|CURRENT|NEW|NEXT|SOURCE|BUILD|APP|PACKAGE|PROJECT|RELEASE)_)*(?:VERSION|COMMIT|SHA|REV)"
)
# A channel such as `stable` is no version: it stays the same while what it names moves.
_VERSION = re.compile(r"(?=.*\d)\w[\w.+~:()#, -]{0,99}")
_DOTTED_VERSION = re.compile(r"v?\d{1,4}\.\d{1,3}(?:\.\d{1,4})?(?:(?:[+-][a-z]|\.?(?:a|b|rc|dev|post)\d)[\w.+]*)?")
_FILE_NAME = re.compile(r"[^+]*\.(?!x$|final$|dev$)[a-z]{1,6}|.*\.(?:ps1|bz2)")  # `6.12-part1.sh`
_COMMIT = re.compile(r"[0-9a-f]{7,40}")


def is_safe_to_keep(key: str, value: str) -> bool:
    words = f"_{key.upper()}_".replace(".", "_").replace("-", "_")
    looks_secret = _SECRET_KEY.search(words) or _SECRET_VALUE.search(value)
    return bool(key) and 0 < len(value) <= _VALUE_CHARS and not looks_secret


def names_a_dependency(key: str, value: str) -> bool:
    """Whether a variable holds the version or commit of something that the job uses, rather than of the job itself."""
    key = key.upper().replace("-", "_")
    if not is_safe_to_keep(key, value) or _ABOUT_THE_RUN.search(key) or _FILE_NAME.fullmatch(value):
        return False
    if _VERSION_KEY.search(key):
        return bool(_VERSION.fullmatch(value) or _COMMIT.fullmatch(value))
    return bool(_DOTTED_VERSION.fullmatch(value))
