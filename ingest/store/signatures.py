import zlib
from collections.abc import Sequence

import numpy as np

from ingest.grouping import SIGNATURE_SIZE


def signature_of(item_names: Sequence[str]) -> list[int]:
    """The smallest hashes of a set of names: enough for `ingest.grouping` to estimate how far two sets overlap."""
    hashes = np.sort(np.fromiter((zlib.crc32(name.encode("utf-8", "replace")) for name in item_names), np.int64))
    smallest: list[int] = hashes[np.diff(hashes, prepend=-1) > 0][:SIGNATURE_SIZE].tolist()
    return smallest
