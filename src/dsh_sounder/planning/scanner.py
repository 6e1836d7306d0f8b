"""Cutting a model's streamed reply into candidate queries, whichever layout the model chose.

It moves one character at a time over bounded buffers, so chunking cannot change the outcome.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

_MAX_CHARS = 400  # anything longer is no query
_THOUGHT_TAG = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>$", re.IGNORECASE)
# `d["key"]` in a query is not the start of an array.
_JSON_OPENING = re.compile(r"(?:^|[\s:：`]|```json)([\[{][\[{\s]{0,8})$")
_CLOSING_QUOTE = {'"': '"', "'": "'", "“": "”"}


class Piece(NamedTuple):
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
        self._recent = self._lead_in = self._quote = ""
        self._text = ""  # the line so far, or the JSON string so far
        self._thinking = self._escaped = False
        self._open: list[_Container] = []

    def feed(self, text: str) -> list[Piece]:
        return [piece for char in text if (piece := self._step(char))]

    def _step(self, char: str) -> Piece | None:
        self._recent, ends_line = (self._recent + char)[-12:], char in "\r\n"
        escaped, self._escaped = self._escaped, char == "\\" and not self._escaped
        if (tag := _THOUGHT_TAG.search(self._recent)) or (self._quote and ends_line):
            self._thinking, self._open, self._text, self._quote = bool(tag and not tag[1]), [], "", ""
        elif self._thinking:
            pass
        elif char == self._quote and not escaped:
            return self._end_string(self._take())
        elif self._open and not self._quote:
            self._between_strings(char)
        elif (
            not self._open
            and (ends_line or char in _CLOSING_QUOTE)
            and (at := _JSON_OPENING.search(self._text))
        ):
            self._lead_in, self._text = self._text[: at.start(1)], ""
            for mark in at[1] + char:
                self._between_strings(mark)
        elif ends_line:
            return Piece(self._take())
        else:
            self._text = (self._text + char)[: _MAX_CHARS + 1]
        return None

    def _between_strings(self, char: str) -> None:
        if char in _CLOSING_QUOTE:
            self._quote = _CLOSING_QUOTE[char]
        elif char in "[{" and len(self._open) < 16:
            self._open.append(_Container(is_object=char == "{"))
        elif char in "]}":
            self._open.pop()
            self._text = "" if self._open else " " * (_MAX_CHARS + 1)  # the rest of the line is a remark
        elif char in ",，":
            self._open[-1].key = None
            self._open[-1].position += 1

    def _end_string(self, text: str) -> Piece | None:
        *outer, inner = self._open
        with suppress(ValueError):
            text = json.loads(f'"{text}"', strict=False)
        if inner.is_object and inner.key is None:
            inner.key = text
            return None
        keys = self._lead_in, *(container.key for container in self._open if container.key is not None)
        nested = outer and not (inner.is_object or outer[-1].is_object)
        return Piece(text, keys, inner.is_object, outer[-1].position if nested else None)

    def _take(self) -> str:
        text, self._text, self._quote = self._text, "", ""
        return text if len(text) <= _MAX_CHARS else ""
