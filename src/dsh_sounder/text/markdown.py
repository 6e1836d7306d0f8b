"""The blocks of a Markdown text, for cutting pages and choosing passages."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from dsh_sounder.text.cleaning import _UNSAFE

Kind = Literal["code", "heading", "table", "prose"]

_BLOCK = re.compile(
    r"^(?:(?P<code> {0,3}(?P<fence>`{3,}+(?=[^`\n]*$)|~{3,}+)(?s:.*?)(?:\n {0,3}(?P=fence)[`~]* *$|\Z))"
    r"|(?P<heading>#{1,6} .*)"
    r"|(?P<table>\|.*\n\|[-:| ]+$(?:\n\|.*)*)"
    r"|(?P<prose>[^\S\n]*+\S.*))",
    re.MULTILINE,
)
_LINK = re.compile(r"(?<!\\)!?\[((?:[^\[\]\n]|\[[^\[\]\n]*+\])*+)\]\([^\s()]*+(?: \"[^\"\n]*+\")?\)")
# What would make text act as a link, an image or HTML. Plain `List<int>` and `a[0]` are harmless, and stay.
_ACTIVE = re.compile(
    r"(?<=\])(?=\()|(?=<(?:[a-z][\w+.-]*+:(?!:)|[a-z][\w-]*+[\s/][^<>=]*+=|[!?]|(?:script|style)\b))",
    re.IGNORECASE,
)
_OPENS_BLOCK = re.compile(r"^ *(?=#{1,6} |\||```|~~~|\[[^\]\n]*+\]:)", re.MULTILINE)
_ESCAPE = re.compile(r"(?<=\])\\(?=\()|\\(?=<[a-zA-Z!?])|^\\(?=[#|`~\[])", re.MULTILINE)
_HEADING_MARK = re.compile(r"^#{1,6} ")


class Block(NamedTuple):
    """A fenced piece of code, a table, or one line."""

    kind: Kind
    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def parts(self) -> tuple[str, str, str]:
        """What opens the block, its body, and what closes it. A piece of the body needs the other two."""
        if self.kind == "table":
            header, rule, *rows = self.text.split("\n", 2)
            return f"{header}\n{rule}\n", "".join(rows), ""
        if self.kind != "code":
            return "", self.text, ""
        opening, _, rest = self.text.partition("\n")
        mark = opening.lstrip()
        fence = mark[: len(mark) - len(mark.lstrip(mark[0]))]
        body, _, last = rest.rpartition("\n")
        return f"{opening}\n", body if last.lstrip().startswith(fence) else rest, f"\n{fence}"


def blocks(markdown: str) -> Iterator[Block]:
    kinds: tuple[Kind, ...] = ("prose", "heading", "code", "table")
    for found in _BLOCK.finditer(markdown):
        yield Block(next(kind for kind in kinds if found[kind]), found.start(), found[0])


def plain(markdown: str) -> str:
    """Without link targets, escapes and a heading's mark."""
    return _ESCAPE.sub("", _LINK.sub(r"\1", _HEADING_MARK.sub("", markdown)))


def printable(text: str) -> str:
    """Valid Unicode with its lines and indentation, safe to print in a terminal."""
    return "\n".join(_UNSAFE.sub("", text).replace("\x1f", "").splitlines())


def escaped(text: str) -> str:
    """A page's words, unable to act as a link, an image or HTML."""
    return _ACTIVE.sub(r"\\", text) if "<" in text or "](" in text else text


def inert_lines(text: str) -> str:
    """With no line that opens a heading, a table, a code block or a link's definition."""
    return _OPENS_BLOCK.sub(r"\\", text)


def fenced(code: str, language: str = "") -> str:
    """A block that nothing in `code` can close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return f"{fence}{language}\n{code}\n{fence}"
