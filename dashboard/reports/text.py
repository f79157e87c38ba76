"""Strangers' text in GitHub's Markdown.

A backslash stops emphasis and HTML, but not a mention, an issue reference, an emoji or a bare link: GitHub finds those
after rendering. It leaves code spans alone, so whatever is not a plain word goes into one.
"""

import re
from collections.abc import Iterable, Sequence

NAME_LENGTH = 200
PROSE_LENGTH = 1200

_NOT_PLAIN = re.compile(r"[@#<>&*_`\[\]|\\~$=]|:\S|www\.|GH-\d|\w[./][^\W\d]{2}", re.IGNORECASE)
_PUNCTUATED = re.compile(r"(\(*)(.*?)([.,;:)]*)", re.DOTALL)


def one_line(text: str, length: int) -> str:
    """Without control codes, and cut in the middle, since a long name's end is often what sets it apart."""
    if len(text) > length:
        text = f"{text[: length * 2 // 3]}…{text[-(length // 3 - 1) :]}"
    return "".join(character if character.isprintable() else " " for character in text).strip()


def code(text: str, length: int = NAME_LENGTH) -> str:
    text = one_line(text, length) or "?"
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    space = " " if len(fence) > 1 else ""
    return f"{fence}{space}{text}{space}{fence}"


def block(lines: str) -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", lines)))
    return f"{fence}\n{lines.rstrip()}\n{fence}"


def prose(text: str, names: Iterable[str] = ()) -> str:
    """A sentence that may quote anything. Each of `names` stays in one piece, spaces and all."""
    text = one_line(text, PROSE_LENGTH)
    # A name that is an everyday word would mark that word wherever it stands.
    known = {name for name in names if name.strip() and name in text and not (name.isalpha() and name.islower())}
    whole = "".join(f"{re.escape(name)}|" for name in sorted(known, key=len, reverse=True))
    return re.sub(rf"(?:{whole}`[^`]+`|\S)+", lambda word: _word(word[0], known), text)


def _word(word: str, names: set[str]) -> str:
    parts = _PUNCTUATED.fullmatch(word)
    assert parts
    opening, core, closing = parts.groups()
    while core.count("(") > core.count(")") and closing.startswith(")"):
        core, closing = f"{core})", closing[1:]
    if core not in names and not _NOT_PLAIN.search(word):
        return word
    if core not in names and re.fullmatch("`[^`]+`", core):
        core = core.strip("`")
    return f"{opening}{code(core)}{closing}" if core else code(word)


def link(label: str, url: str | None) -> str:
    return f"[{label}]({url.replace(' ', '%20').replace('(', '%28').replace(')', '%29')})" if url else label


def table(header: Sequence[str], align: str, rows: Iterable[Sequence[str]]) -> str:
    """`align` has an `l` or an `r` for each column. A bar ends a cell even inside a code span, unless escaped."""
    rule = [":--" if side == "l" else "--:" for side in align]
    lines = ([cell.replace("|", r"\|") for cell in row] for row in (header, rule, *rows))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def folded(title: str, *blocks: str) -> str:
    """`title` is HTML, so it must hold no one else's text."""
    return "\n\n".join([f"<details><summary>{title}</summary>", *filter(None, blocks), "</details>"])
