"""The one place where a file's bytes become text."""

import io
import json
from typing import Any


def open_text(stream: Any, errors: str = "strict") -> io.TextIOWrapper:
    """UTF-8, UTF-16 or UTF-32, with or without a byte-order mark. Any line ending is read as a line feed."""
    buffered = io.BufferedReader(stream)
    return io.TextIOWrapper(buffered, json.detect_encoding(buffered.peek(4)), errors)
