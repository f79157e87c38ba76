"""Which keys and values may be kept as a job's environment."""

import re

_SECRET_KEY = re.compile(
    r"(?:^|[_.-])(?:KEYS?|PASS|PWD|PAT|AUTH|SALT|DSN)(?:$|[_.-])|TOKEN(?!IZER)|SECRET|PASSW|CREDENTIAL|PRIVATE|APIKEY",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(r"\*\*\*|\[MASKED\]|://|\bgh[pousr]_|github_pat_|\bAKIA|\bxox[abp]-|\bhf_\w{20}|\bsk-")
_VALUE_CHARS = 200


def is_safe_to_keep(key: str, value: str) -> bool:
    return bool(key and 0 < len(value) <= _VALUE_CHARS) and not (_SECRET_KEY.search(key) or _SECRET_VALUE.search(value))
