"""Cutting a model's streamed reply into candidate queries, whichever layout the model chose.

It moves one character at a time over bounded buffers, so chunking cannot change the outcome.
"""

import json
import re
from dataclasses import dataclass

_MAX_CHARS = 400  # anything longer is no query
_THOUGHT_TAG = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>$", re.IGNORECASE)
_LONGEST_TAG = len("</reasoning>")
# `d["key"]` in a query is not the start of an array.
_JSON_OPENING = re.compile(r"(?:^|[\s:：`]|```json)([\[{][\[{\s]{0,8})$")
_CLOSING_QUOTE = {'"': '"', "'": "'", "“": "”"}


@dataclass(frozen=True, slots=True)
class Piece:
    text: str
    keys: tuple[str, ...] | None = None  # in JSON: the text before it, then the keys above; None for a line
    is_field: bool = False  # the value of the last key, rather than an item of an array
    group: int | None = None  # in an array of arrays, which inner one


@dataclass(slots=True)
class _Container:
    is_object: bool
    key: str | None = None
    position: int = 0


class Scanner:
    def __init__(self) -> None:
        self._recent = ""
        self._thinking = False
        self._text = ""  # the line so far, or the JSON string so far
        self._lead_in = ""
        self._open: list[_Container] = []
        self._quote = ""
        self._escaped = False

    def feed(self, text: str) -> list[Piece]:
        return [piece for char in text if (piece := self._step(char))]

    def _step(self, char: str) -> Piece | None:
        self._recent = (self._recent + char)[-_LONGEST_TAG:]
        if char == ">" and (tag := _THOUGHT_TAG.search(self._recent)):
            self._thinking = not tag[1]
            self._leave_json()
        elif self._thinking:
            pass
        elif self._quote:
            return self._in_string(char)
        elif self._open:
            self._between_strings(char)
        else:
            return self._in_line(char)
        return None

    def _in_line(self, char: str) -> Piece | None:
        ends = char in "\r\n"
        if (ends or char in _CLOSING_QUOTE) and (opening := _JSON_OPENING.search(self._text)):
            self._lead_in, self._text = self._text[: opening.start(1)], ""
            for mark in opening[1] + char:
                self._between_strings(mark)
        elif ends:
            return self._take()
        else:
            self._keep(char)
        return None

    def _between_strings(self, char: str) -> None:
        if char in _CLOSING_QUOTE:
            self._quote = _CLOSING_QUOTE[char]
        elif char in "[{" and len(self._open) < 16:
            self._open.append(_Container(is_object=char == "{"))
        elif char in "]}":
            self._open.pop()
            # The rest of the line is a remark, and counts as overlong.
            self._text = "" if self._open else " " * (_MAX_CHARS + 1)
        elif char in ",，":
            self._open[-1].key = None
            self._open[-1].position += 1
        elif char == "`":
            self._leave_json()

    def _in_string(self, char: str) -> Piece | None:
        escaped, self._escaped = self._escaped, char == "\\" and not self._escaped
        if char in "\r\n":
            self._leave_json()
        elif char != self._quote or escaped:
            self._keep(char)
        else:
            self._quote = ""
            return self._end_string(_unescaped(self._take().text))
        return None

    def _end_string(self, text: str) -> Piece | None:
        inner = self._open[-1]
        if inner.is_object and inner.key is None:
            inner.key = text
            return None
        keys = (container.key for container in self._open if container.key is not None)
        nested = len(self._open) > 1 and not (inner.is_object or self._open[-2].is_object)
        return Piece(
            text, (self._lead_in, *keys), inner.is_object, self._open[-2].position if nested else None
        )

    def _keep(self, char: str) -> None:
        if len(self._text) <= _MAX_CHARS:
            self._text += char

    def _take(self) -> Piece:
        text, self._text = self._text, ""
        return Piece(text if len(text) <= _MAX_CHARS else "")

    def _leave_json(self) -> None:
        self._open.clear()
        self._text = self._quote = ""
        self._escaped = False


def _unescaped(body: str) -> str:
    try:
        return str(json.loads(f'"{body}"', strict=False))
    except ValueError:
        return body.replace("\\'", "'")
