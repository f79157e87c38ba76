"""The smallest hashes of a set of names: enough to estimate how far two sets overlap."""

import zlib
from collections.abc import Sequence
from operator import methodcaller

import numpy as np

SIGNATURE_SIZE = 64


def signature_of(item_names: Sequence[str]) -> list[int]:
    if not item_names:
        return []
    encode = methodcaller("encode", "utf-8", "replace")
    hashes = np.sort(np.fromiter(map(zlib.crc32, map(encode, item_names)), np.int64, len(item_names)))
    smallest: list[int] = hashes[np.diff(hashes, prepend=-1) > 0][:SIGNATURE_SIZE].tolist()
    return smallest


def overlap(first: Sequence[int], second: Sequence[int]) -> float:
    sample = sorted({*first, *second})[:SIGNATURE_SIZE]
    return len(set(sample) & set(first) & set(second)) / len(sample) if sample else 0.0
