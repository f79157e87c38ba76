"""The answers that this process last got to requests that it repeats, so that it can ask conditionally."""

import json
import threading
import zlib
from collections.abc import Callable, Hashable
from dataclasses import replace

from ingest.github.api.transport import Reply

MAX_BYTES = 16 * 2**20  # compressed; most answers take a few kilobytes

_HEADER_BYTES = 4096
_lock = threading.Lock()
_answers: dict[Hashable, Reply] = {}


def read(key: Hashable, request: Callable[..., Reply]) -> Reply:
    """GitHub is always asked, so this is never out of date, nor shown to credentials that may not see it."""
    known = _answers.get(key)
    reply = request(etag=known.etag if known else "")
    if known and reply.unchanged:
        return replace(known, body=json.loads(zlib.decompress(known.body)))
    packed = replace(reply, body=zlib.compress(json.dumps(reply.body).encode()))
    with _lock:
        _answers.pop(key, None)
        _answers[key] = packed
        size = sum(len(answer.body) + _HEADER_BYTES for answer in _answers.values())
        while size > MAX_BYTES:
            size -= len(_answers.pop(next(iter(_answers))).body) + _HEADER_BYTES
    return reply
