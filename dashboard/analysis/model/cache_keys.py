"""Cache keys as lists of parts, and the parts in which two keys differ."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

_SEPARATORS = "-/|:, "
_DIGEST = re.compile(r"(?=.*\d)[0-9a-f]{16,}")
_SERIAL = re.compile(r"(?=[a-f]*\d)[0-9a-f]{7,}|\d{5,}|\dT\d|\dZ$")
# Keys hold at most 512 characters on GitHub; an upload's may be anything, and alignment is quadratic.
_MAX_PARTS = 200


@dataclass(frozen=True)
class KeyChange:
    position: int  # of the first part that differs, in the old key
    old: str
    new: str


@dataclass(frozen=True)
class KeyPiece:
    """A piece of a key. A key's spans, joined, give it back."""

    text: str
    differs: bool


def split_key(key: str) -> list[str]:
    """Each part with the separator that follows it. Underscores separate only where nothing else does: see x86_64."""
    separators = re.escape(_SEPARATORS if any(mark in key for mark in _SEPARATORS) else "_")
    parts = re.findall(f"[^{separators}]+[{separators}]*|[{separators}]+", key)
    return [*parts[:_MAX_PARTS], "".join(parts[_MAX_PARTS:])] if len(parts) > _MAX_PARTS else parts


def bare(part: str) -> str:
    return part.rstrip(_SEPARATORS + "_")


def is_digest(part: str) -> bool:
    return bool(_DIGEST.fullmatch(bare(part)))


def readable(changes: list[KeyChange]) -> list[KeyChange]:
    """Without hashes, run ids and dates, which say only that time has passed."""
    return [change for change in changes if not (_SERIAL.search(change.old) and _SERIAL.search(change.new))]


def shorten(text: str) -> str:
    """With each hash cut to its first 8 digits."""
    return re.sub(r"[0-9a-f]{16,}", lambda digest: f"{digest[0][:8]}…", text)


def key_changes(old: str, new: str) -> list[KeyChange]:
    was, now = split_key(old), split_key(new)
    return [
        KeyChange(a.start, bare("".join(was[a])), bare("".join(now[b])))
        for differs, a, b in _align(was, now)
        if differs
    ]


def mark_keys(old: str, new: str) -> tuple[list[KeyPiece], list[KeyPiece]]:
    """Both keys in pieces, for showing side by side with the differing parts marked."""
    was, now = split_key(old), split_key(new)
    aligned = _align(was, now)
    return (
        [span for differs, a, _ in aligned for span in _spans("".join(was[a]), differs)],
        [span for differs, _, b in aligned for span in _spans("".join(now[b]), differs)],
    )


def _spans(text: str, differs: bool) -> list[KeyPiece]:
    marked = bare(text) if differs else ""
    return [span for span in (KeyPiece(marked, True), KeyPiece(text[len(marked) :], False)) if span.text]


def _align(was: list[str], now: list[str]) -> list[tuple[bool, slice, slice]]:
    """Neighbouring parts that both differ stay apart, so that a changed version is told from the hash beside it."""
    if len(was) == len(now):
        return [(bare(was[i]) != bare(now[i]), slice(i, i + 1), slice(i, i + 1)) for i in range(len(was))]
    aligned = []
    for tag, a, a_end, b, b_end in SequenceMatcher(None, [*map(bare, was)], [*map(bare, now)], False).get_opcodes():
        if tag == "replace" and a_end - a != b_end - b and is_digest(was[a_end - 1]) and is_digest(now[b_end - 1]):
            aligned.append((True, slice(a, a_end - 1), slice(b, b_end - 1)))
            a, b = a_end - 1, b_end - 1
        aligned.append((tag != "equal", slice(a, a_end), slice(b, b_end)))
    return aligned
