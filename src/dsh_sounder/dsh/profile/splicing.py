"""Changes a value in YAML text by rewriting only the characters of what differs.

A round-trip library would write the whole document again, in its own spacing and without some comments.
The caller parses the result, since anchors and merge keys can make a local edit mean something else.
"""

import dataclasses
import io
import re
import textwrap
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.events import AliasEvent
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.representer import RoundTripRepresenter

SCRIPT_TAG = "tag:yaml.org,2002:js"

_LINE_END = re.compile(r"\r\n?|\n|\Z")
_DASH = re.compile(r"(?m)^( *)-(?=\s)")
_COLON = re.compile(r"[ \t]*:")


@dataclasses.dataclass(frozen=True)
class Script:
    """A `!!js` value, which DSH evaluates when it starts."""

    code: str


class _Writer(RoundTripRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Writer.add_representer(Script, lambda writer, script: writer.represent_scalar(SCRIPT_TAG, script.code))


class _Composer(Composer):
    def compose_node(self, parent: Any, index: Any) -> Any:
        """An alias gets the place where it stands, and not its anchor's."""
        if not self.parser.check_event(AliasEvent):
            return super().compose_node(parent, index)
        event = self.parser.get_event()
        return ScalarNode("alias", "*", event.start_mark, event.end_mark)


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def dump(value: object, *, flow: bool = False) -> str:
    yaml, stream = YAML(), io.StringIO()
    yaml.Representer, yaml.width, yaml.default_flow_style = _Writer, 10**6, flow
    yaml.dump(value, stream)
    return stream.getvalue()


def readable(text: str) -> str:
    """Bytes that are not UTF-8 become one character each, so that positions hold."""
    return re.sub("[\udc80-\udcff]", "\ufffd", text)


def line_end(text: str, position: int) -> int:
    return next(_LINE_END.finditer(text, position)).end()


def spliced(text: str, old: Any, new: Any, index: int | None = None) -> str:
    """`text`, which holds the collection `old` (as item `index` of its list, if given), now holding `new`."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Composer = _Composer
    newline = "\r\n" if "\r\n" in text else "\n"
    padding = "" if text.endswith(("\n", "\r")) else newline
    root = yaml.compose(readable(text + padding))
    splicer = _Splicer(text + padding, newline)
    edits = splicer.within(root if index is None else root.value[index], old, new) or ()
    return splicer.applied(edits, 0, len(splicer.text)).removesuffix(padding)


@dataclasses.dataclass(frozen=True)
class _Splicer:
    text: str
    newline: str

    def applied(self, edits: Iterable[_Edit], start: int, end: int) -> str:
        pieces = []
        for edit in sorted(edits, key=lambda it: it[:2]):
            pieces += [self.text[start : edit.start], edit.text]
            start = edit.end
        return "".join(pieces) + self.text[start:end]

    def within(self, node: Node, old: Any, new: Any) -> list[_Edit] | None:
        """Edits inside a collection. None where it has to be written anew."""
        if _same(old, new):
            return []
        if not (node.value and new):
            return None
        if isinstance(node, MappingNode) and isinstance(old, dict) and isinstance(new, dict):
            if node.flow_style and node.start_mark.index == node.value[0][0].start_mark.index:
                return None  # a lone pair with no braces, as in `[a: 1]`
            return list((self._flow_mapping if node.flow_style else self._block_mapping)(node, old, new))
        if isinstance(node, SequenceNode) and isinstance(new, list):
            return (self._flow_sequence if node.flow_style else self._block_sequence)(node, old, new)
        return None

    def _block_mapping(self, node: Node, old: dict[Any, Any], new: dict[Any, Any]) -> Iterator[_Edit]:
        column = node.value[0][0].start_mark.column
        moves, old, new = self._moves_into_list(node, old, new)
        yield from moves
        for key, value in node.value:
            start, end = key.start_mark.index, self._pair_end(key, value)
            if key.value in new:
                yield from self._value(key, value, old.get(key.value), new[key.value], flow=False)
            elif key.value in old and self.text[start - column : start].strip():
                # It shares its line with a list's dash, which the next key takes over if it can.
                after = line_end(self.text, end)
                follows = any(
                    it.start_mark.index == after + column and it.value in new for it, _ in node.value
                )
                yield _Edit(start, after + column if follows else end, "")
            elif key.value in old:
                yield _Edit(start - column, line_end(self.text, end), "")
        if added := _added(node, old, new):
            after = line_end(self.text, self._end(node))
            yield _Edit(after, after, self._lines(added, column))

    def _moves_into_list(self, node: Node, old: Any, new: Any) -> tuple[list[_Edit], Any, Any]:
        """Keys that become an item of a new list take their lines along. Also gives what is left to do."""
        gone = {key: value for key, value in old.items() if key not in new}
        pairs = [it for it in node.value if it[0].value in gone]
        starts = [key.start_mark.index - key.start_mark.column for key, _ in pairs]
        for name, items in _added(node, old, new).items():
            origins = _origins([gone], items) if isinstance(items, list) else []
            if not (pairs and 0 in origins and isinstance(items[origins.index(0)], dict)):
                continue
            if self.text[starts[0] : (first := pairs[0][0].start_mark).index].strip():
                continue  # it shares its line with a list's dash
            column, ends = first.column, [line_end(self.text, self._pair_end(*pair)) for pair in pairs]
            spans = [(self._with_comments(start), end) for start, end in zip(starts, ends, strict=True)]
            source = re.sub(
                f"(?m)^ {{1,{column}}}", "", "".join(self.text[start:end] for start, end in spans)
            )
            moved = spliced(source, gone, items[origins.index(0)])
            item = re.sub(r"(?m)^  (?=[^\s#])", "- ", textwrap.indent(moved, "  "), count=1)
            lines = [
                textwrap.indent(item, " " * (column + 2)) if at == 0 else self._lines([value], column + 2)
                for value, at in zip(items, origins, strict=True)
            ]
            texts = [f"{' ' * column}{name}:{self.newline}{''.join(lines)}", *[""] * (len(spans) - 1)]
            edits = [_Edit(*span, text) for span, text in zip(spans, texts, strict=True)]
            rest = {key: value for key, value in new.items() if key != name}
            return edits, {key: value for key, value in old.items() if key not in gone}, rest
        return [], old, new

    def _with_comments(self, line_start: int) -> int:
        """Where the comments right above that line begin."""
        above = re.search(r"(?m)(?:^ *#.*\n)*\Z", self.text[max(line_start - 2000, 0) : line_start])
        return line_start - len(above[0] if above else "")

    def _flow_mapping(self, node: Node, old: dict[Any, Any], new: dict[Any, Any]) -> Iterator[_Edit]:
        starts = [key.start_mark.index for key, _ in node.value]
        end_of_kept = None
        for at, (key, value) in enumerate(node.value):
            if key.value in new or key.value not in old:
                yield from self._value(key, value, old.get(key.value), new.get(key.value), flow=True)
                end_of_kept = self._pair_end(key, value)
            elif end_of_kept is not None:
                yield _Edit(self._pair_end(*node.value[at - 1]), self._pair_end(key, value), "")
            else:
                yield _Edit(
                    starts[at], starts[at + 1] if starts[at + 1 :] else self._pair_end(key, value), ""
                )
        if added := _added(node, old, new):
            after = self._pair_end(*node.value[-1])
            yield _Edit(after, after, ("" if end_of_kept is None else ", ") + _inline(added)[1:-1])

    def _value(self, key: Node, node: Node, old: Any, new: Any, *, flow: bool) -> list[_Edit]:
        if (edits := self.within(node, old, new)) is not None:
            return edits
        start, end = key.end_mark.index, self._pair_end(key, node)
        if flow or (getattr(node, "flow_style", False) and node.value):
            text = f": {_inline(new)}"
        else:
            text = self._lines({"k": new}, key.start_mark.column).lstrip(" ")[1:].rstrip("\r\n")
        if isinstance(node, ScalarNode) and not _is_absent(node) and text.startswith(": "):
            quote = node.style if node.style in ("'", '"') else ""
            simple = quote and isinstance(new, str) and re.fullmatch(r"[\w :/.@${}-]*", new)
            return [_Edit(node.start_mark.index, end, f"{quote}{new}{quote}" if simple else text[2:])]
        return [_Edit(start, end, text)]

    def _flow_sequence(self, node: Node, old: list[Any], new: list[Any]) -> list[_Edit] | None:
        inner = [self.within(*trio) for trio in zip(node.value, old, new, strict=False)]
        return None if len(old) != len(new) or None in inner else [it for each in inner for it in each or ()]

    def _block_sequence(self, node: Node, old: list[Any], new: list[Any]) -> list[_Edit] | None:
        """An item keeps its lines, and the comments above it, wherever it moves."""
        dash = _DASH.match(self.text, node.start_mark.index - node.start_mark.column)
        if not dash or len(dash[1]) != node.start_mark.column:  # as in `- - a`
            return None
        bounds = [self._with_comments(dash.start())]
        bounds += [line_end(self.text, self._end(item)) for item in node.value]
        items = []
        for value, at in zip(new, _origins(old, new), strict=True):
            if at is None or (edits := self.within(node.value[at], old[at], value)) is None:
                items.append(self._lines([value], len(dash[1])))
            else:
                items.append(self.applied(edits, bounds[at], bounds[at + 1]))
        return [_Edit(bounds[0], bounds[-1], "".join(items))]

    def _lines(self, value: object, column: int) -> str:
        return textwrap.indent(dump(value), " " * column).replace("\n", self.newline)

    def _pair_end(self, key: Node, value: Node) -> int:
        if not _is_absent(value):
            return self._end(value)
        colon = _COLON.match(self.text, key.end_mark.index)
        return colon.end() if colon else int(key.end_mark.index)

    def _end(self, node: Node) -> int:
        """Where its own text ends. A block's mark also covers the comments and blank lines after it."""
        if isinstance(node, ScalarNode) or getattr(node, "flow_style", False):
            return int(node.start_mark.index) + len(
                self.text[node.start_mark.index : node.end_mark.index].rstrip()
            )
        return self._pair_end(*node.value[-1]) if isinstance(node, MappingNode) else self._end(node.value[-1])


def _same(one: Any, other: Any) -> bool:
    """Unlike `==`, it tells `true` from 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(value, other[key]) for key, value in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _is_absent(node: Node) -> bool:
    return bool(node.start_mark.index == node.end_mark.index)


def _inline(value: object) -> str:
    return dump({"k": value}, flow=True).strip().removeprefix("{k: ").removesuffix("}")


def _added(node: Node, old: dict[Any, Any], new: dict[Any, Any]) -> dict[Any, Any]:
    """Without what a merge key brings in already."""
    written = {key.value for key, _ in node.value}
    return {
        key: it for key, it in new.items() if key not in written and not (key in old and _same(old[key], it))
    }


def _origins(old: list[Any], new: list[Any]) -> list[int | None]:
    """For each new item, the old one that it most likely was."""

    def likeness(was: Any, now: Any) -> float:
        if _same(was, now):
            return float("inf")
        both = isinstance(was, dict) and isinstance(now, dict)
        return sum(key in now and _same(value, now[key]) for key, value in was.items()) if both else 0

    pairs = [
        (-likeness(was, now), abs(i - j), i, j) for i, was in enumerate(old) for j, now in enumerate(new)
    ]
    origins: list[int | None] = [None] * len(new)
    for unlikeness, distance, i, j in sorted(pairs):
        in_place = not distance and len(old) == len(new)
        if (unlikeness or in_place) and origins[j] is None and i not in origins:
            origins[j] = i
    return origins
