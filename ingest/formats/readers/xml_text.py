"""XML as test runners write it, made fit for a strict parser."""

import re
from collections.abc import Iterator
from xml.parsers import expat

from ingest import limits
from ingest.errors import InputError, LimitError
from ingest.formats.files.source import Source, mebibytes, without_colour
from ingest.formats.reading import Reading

DECLARATION = "<?xml "

# Test output brings these into many reports, though XML forbids them.
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r\x1b"))
_FORBIDDEN_REFERENCE = re.compile(
    r"&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01]|6553[45])|x0*(?:[0-8bcef]|1[\da-f]|d[89a-f][\da-f]{2}|fff[ef]));", re.I
)
_ESCAPE_REFERENCE = re.compile(r"&#(?:27|x1[bB]);")
_BARE_AMPERSAND = re.compile(r"&(?!(?:quot|lt|gt|amp|apos|#\d+|#x[\da-fA-F]+);)")
_LONGEST_REFERENCE = 10
_ENDS_EARLY = {expat.errors.codes[getattr(expat.errors, f"XML_ERROR_{name}")]
               for name in ("NO_ELEMENTS", "UNCLOSED_TOKEN", "PARTIAL_CHAR", "UNCLOSED_CDATA_SECTION")}  # fmt: skip


class XmlReport:
    """Expat's handlers, which keep `depth` true."""

    depth = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        raise NotImplementedError

    def end(self, tag: str) -> None:
        raise NotImplementedError

    def drop_unfinished_test(self) -> None:
        """Called when the file breaks off."""

    def go_deeper(self) -> None:
        self.depth += 1
        if self.depth > limits.MAX_XML_DEPTH:
            raise LimitError(f"nests XML elements deeper than the limit of {limits.MAX_XML_DEPTH}")


def read_xml(source: Source, reading: Reading, report: XmlReport) -> None:
    parser, fed_bytes = _parser_for(report), 0
    try:
        for piece in _well_formed_pieces(source):
            if not report.depth and piece.startswith(DECLARATION):
                parser, fed_bytes = _parser_for(report), 0
            parser.Parse(piece)
            fed_bytes += len(piece.encode())
            if fed_bytes - parser.CurrentByteIndex > limits.MAX_XML_TAG_BYTES:
                raise LimitError(f"has an XML tag longer than the limit of {mebibytes(limits.MAX_XML_TAG_BYTES)}")
            reading.check_size()
        parser.Parse("", True)
        reading.recognised = True
    except expat.ExpatError as error:
        report.drop_unfinished_test()
        cause = "is cut short" if error.code in _ENDS_EARLY else f"is not well-formed XML ({error})"
        reading.warn(f"{cause}; tests read before that: {len(reading.results.measurements):,}")


def _parser_for(report: XmlReport) -> expat.XMLParserType:
    parser = expat.ParserCreate(intern=None)  # interning names costs a tenth of the time
    parser.StartElementHandler, parser.EndElementHandler = report.start, report.end
    parser.StartDoctypeDeclHandler = _refuse_declarations
    return parser


def _refuse_declarations(_name: str, _system: str | None, _public: str | None, has_subset: bool) -> None:
    if has_subset:
        raise InputError("declares XML entities or a DTD of its own, which are never expanded")


def _well_formed_pieces(source: Source) -> Iterator[str]:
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
