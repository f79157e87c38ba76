"""XML as test runners write it, made fit for a strict parser."""

import re
from collections.abc import Iterator

from ingest.formats.files.source import Source, without_colour

DECLARATION = "<?xml "

# Test output brings these into many reports, though XML forbids them.
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r\x1b"))
_FORBIDDEN_REFERENCE = re.compile(
    r"&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01]|6553[45])|x0*(?:[0-8bcef]|1[\da-f]|d[89a-f][\da-f]{2}|fff[ef]));", re.I
)
_ESCAPE_REFERENCE = re.compile(r"&#(?:27|x1[bB]);")
_BARE_AMPERSAND = re.compile(r"&(?!(?:quot|lt|gt|amp|apos|#\d+|#x[\da-fA-F]+);)")
_LONGEST_REFERENCE = 10


def well_formed_pieces(source: Source) -> Iterator[str]:
    """Text, so that the parser ignores a declared encoding that a shell's redirection has made untrue.

    Each XML declaration starts a piece, as `cat` may have joined several documents.
    """
    held, started = "", False
    for chunk in source.chunks():
        text = chunk.translate(None, _CONTROLS).decode()
        if not started:
            text = without_colour(text)
            text, started = text[max(0, text.find("<")) :], True
        text = held + text
        split = text.find("&", -_LONGEST_REFERENCE)  # a reference may go on in the next chunk
        text, held = (text, "") if split < 0 else (text[:split], text[split:])
        first, *later = _mended(text).split(DECLARATION)
        yield first
        yield from (DECLARATION + piece for piece in later)
    yield _mended(held)


def _mended(text: str) -> str:
    if "&" in text:
        text = _FORBIDDEN_REFERENCE.sub("", _ESCAPE_REFERENCE.sub("\x1b", _BARE_AMPERSAND.sub("&amp;", text)))
    return without_colour(text).replace("\x1b", "").replace("\uffff", "").replace("\ufffe", "")
