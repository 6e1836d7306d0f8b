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
_LINK = re.compile(r"!?\[((?:[^\[\]\n]|\[[^\[\]\n]*+\])*+)\]\([^\s()]*+(?: \"[^\"\n]*+\")?\)")
# What would act as HTML or as a link. Plain `List<int>` is harmless, and stays.
_ACTIVE_TAG = re.compile(
    r"<(?=[a-z][\w+.-]*+:(?!:)|[a-z][\w-]*+[\s/][^<>=]*+=|[!?]|(?:script|style)\b)", re.IGNORECASE
)
_OPENS_BLOCK = re.compile(r"^ *(?=#{1,6} |\||```|~~~|\[[^\]\n]*+\]:)", re.MULTILINE)
_ESCAPE = re.compile(r"(?<=\])\\(?=\()|(?<=!)\\(?=\[)|\\(?=`)|^\\(?=[#|`~\[])", re.MULTILINE)
_HEADING_MARK = re.compile(r"^#{1,6} ")


class Block(NamedTuple):
    """A fenced piece of code, a table, or one line."""

    kind: Kind
    start: int
    text: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def opening(self) -> str:
        """The fence's line or the table's header, which any piece of the body needs before it."""
        if self.kind not in ("code", "table"):
            return ""
        end = self.text.find("\n") + 1
        return self.text[: (self.text.find("\n", end) + 1 if self.kind == "table" else end) or None]

    @property
    def closing(self) -> str:
        fence = re.match(r" *(`+|~+)", self.text) if self.kind == "code" else None
        return f"\n{fence[1]}" if fence else ""

    @property
    def body(self) -> str:
        rest = self.text[len(self.opening) :]
        before, _, last = rest.rpartition("\n")
        return before if self.closing and last.lstrip().startswith(self.closing[1:]) else rest


def blocks(markdown: str) -> Iterator[Block]:
    kinds: tuple[Kind, ...] = ("prose", "heading", "code", "table")
    for found in _BLOCK.finditer(markdown):
        yield Block(next(kind for kind in kinds if found[kind]), found.start(), found[0])


def plain(markdown: str) -> str:
    """Without link targets, escapes and a heading's mark."""
    return _ESCAPE.sub("", _LINK.sub(r"\1", _HEADING_MARK.sub("", markdown))).replace("&lt;", "<")


def without_controls(text: str) -> str:
    return text if text.isprintable() else _UNSAFE.sub("", text).replace("\x1f", " ")


def printable(text: str) -> str:
    """Valid Unicode with its lines and indentation, safe to print in a terminal."""
    return "\n".join(without_controls(text).splitlines())


def escaped(text: str) -> str:
    """A page's words, unable to act as a link, an image or HTML."""
    return _ACTIVE_TAG.sub("&lt;", text).replace("](", "]\\(").replace("![", "!\\[")


def inert_lines(text: str) -> str:
    """With no line that opens a heading, a table, a code block or a link's definition."""
    return _OPENS_BLOCK.sub(r"\\", text)


def fenced(code: str, language: str = "") -> str:
    """A block that nothing in `code` can close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return f"{fence}{language}\n{code}\n{fence}"
