"""DSH's patch files: read by parsing, and edited a row at a time so that the rest keeps its bytes."""

import dataclasses
import io
import itertools
import re
import textwrap
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import RoundTripConstructor, SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.representer import RoundTripRepresenter
from ruamel.yaml.tokens import BlockEndToken, BlockEntryToken, DocumentEndToken, StreamEndToken

from dsh_sounder.errors import SettingsError

Row = dict[str, Any]

_BOM = "\ufeff"
_JS = "tag:yaml.org,2002:js"


@dataclasses.dataclass(frozen=True)
class Script:
    """A `!!js` value, which DSH evaluates when it starts."""

    code: str


class _Reader(SafeConstructor):
    pass


class _Editor(RoundTripConstructor):
    pass


class _Writer(RoundTripRepresenter):
    pass


for _constructor in (_Reader, _Editor):
    _constructor.add_constructor(_JS, lambda _, node: Script(node.value))
    _constructor.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)  # text, in DSH
_Writer.add_representer(Script, lambda writer, script: writer.represent_scalar(_JS, script.code))


class Patch:
    """Edits stay in memory until the caller writes `content`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # DSH accepts a comment in another encoding, so those bytes are carried along.
        text = path.read_bytes().decode("utf-8", "surrogateescape") if path.exists() else ""
        if "\0" in text:
            raise SettingsError("", f"{path} is not UTF-8, so DSH cannot read it. Save it as UTF-8.")
        self._bom = _BOM if text.startswith(_BOM) else ""
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._text = text.removeprefix(_BOM)
        self.rows = self._parse(self._text)

    @property
    def content(self) -> bytes:
        return (self._bom + self._text).encode("utf-8", "surrogateescape")

    @property
    def is_blank(self) -> bool:
        """The file is there, but holds no list. DSH then refuses to start."""
        return self.path.exists() and _yaml(_Reader).load(_readable(self._text)) is None

    def append(self, row: Row) -> None:
        spans = self._spans()
        indent = self._indent(spans[-1][0]) if spans else ""
        closing = re.search(r"^\.\.\.\s", self._text + "\n", re.MULTILINE)
        end = closing.start() if closing else len(self._text)
        gap = "\n" if self._text[:end] and not self._text[:end].endswith(("\n", "\r")) else ""
        self._splice(end, end, gap + textwrap.indent(_dump([row]), indent), [*self.rows, row])

    def replace(self, index: int, row: Row) -> None:
        if row == self.rows[index]:
            return
        start, end = self._spans()[index]
        try:
            [written] = _yaml(_Editor).load(
                textwrap.dedent(_readable(self._text[start:end]).replace("\r", ""))
            )
        except YAMLError:  # it uses an anchor from another row
            written = {}
        text = textwrap.indent(_dump([_updated(written, row)]), self._indent(start))
        self._splice(start, end, text, [*self.rows[:index], row, *self.rows[index + 1 :]])

    def remove(self, index: int) -> None:
        start, end = self._spans()[index]
        rest = [*self.rows[:index], *self.rows[index + 1 :]]
        self._splice(start, end, "" if rest else "[]\n", rest)  # DSH refuses a file with no list

    def _parse(self, text: str) -> list[Row]:
        try:
            rows = _yaml(_Reader).load(_readable(text))
        except (YAMLError, ValueError, TypeError, RecursionError) as error:
            # The library's own message quotes the line, which may hold a secret.
            mark = getattr(error, "problem_mark", None)
            where = f" near line {mark.line + 1}" if mark else ""
            raise SettingsError(
                "",
                f"{self.path} is not valid YAML{where}. Look for a tab, a full-width or no-break "
                "character, uneven indentation, a repeated key, a ``` line, or a `[]` left above the rows.",
            ) from None
        if rows is None:
            return []
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise SettingsError("", f"{self.path} must be a list of rows, each starting with `- id: ...`.")
        return rows

    def _splice(self, start: int, end: int, lines: str, expected: list[Row]) -> None:
        text = self._text[:start] + lines.replace("\n", self._newline) + self._text[end:]
        try:
            intact = self._parse(text) == expected
        except SettingsError:
            intact = False
        if not intact:
            raise SettingsError(
                "",
                f"{self.path} cannot be edited without changing other rows. "
                "Write out any YAML anchor (&name) that the `web` or `web-search-sounder` row shares.",
            )
        self._text, self.rows = text, expected

    def _spans(self) -> list[tuple[int, int]]:
        """Each row's whole lines, without the comments between rows."""
        self._unfold()
        tokens = _tokens(self._text)
        dashes = [token.start_mark for token in tokens if isinstance(token, BlockEntryToken)]
        spans: list[tuple[int, int]] = []
        for token in tokens:
            if isinstance(token, BlockEntryToken) and token.start_mark.column == dashes[0].column:
                spans.append((token.start_mark.index - token.start_mark.column, token.end_mark.index))
            elif spans and not isinstance(token, BlockEndToken | DocumentEndToken | StreamEndToken):
                spans[-1] = (spans[-1][0], token.end_mark.index)
        return [(start, self._line_end(start + len(self._text[start:end].rstrip()))) for start, end in spans]

    def _unfold(self) -> None:
        """Rewrites a `[...]` list, such as a new profile's `[]`, with one `- ` for each row."""
        root = _yaml(_Reader).compose(_readable(self._text))
        if not getattr(root, "flow_style", False):
            return
        before = self._text[: root.start_mark.index].rstrip(" ")
        end = self._line_end(root.end_mark.index)
        inside = self._text[len(before) : end]
        gaps = (inside[a.end_mark.index : b.start_mark.index] for a, b in itertools.pairwise(_tokens(inside)))
        comments = "".join(f"{comment}\n" for gap in gaps for comment in re.findall(r"#[^\r\n]*", gap))
        lines = ("\n" if before.endswith("---") else "") + comments + (_dump(self.rows) if self.rows else "")
        self._splice(len(before), end, lines, self.rows)

    def _line_end(self, position: int) -> int:
        found = re.compile(r"\r\n?|\n").search(self._text, position)
        return found.end() if found else len(self._text)

    def _indent(self, start: int) -> str:
        return self._text[start : self._text.index("-", start)]


def _updated(written: Any, wanted: Any) -> Any:
    """`wanted`, reusing what is written where it is equal, so that comments and quotes stay."""
    if written == wanted:
        return written
    if not (isinstance(written, dict) and isinstance(wanted, dict)):
        return wanted
    for key in written.keys() - wanted.keys():
        del written[key]
    for key, value in wanted.items():
        written[key] = _updated(written.get(key), value)
    return written


def _readable(text: str) -> str:
    return re.sub("[\udc80-\udcff]", "\ufffd", text)


def _tokens(text: str) -> list[Any]:
    return list(_yaml(_Reader).scan(_readable(text)))


def _yaml(constructor: type[SafeConstructor]) -> YAML:
    yaml = YAML(typ="safe", pure=True) if constructor is _Reader else YAML()
    yaml.Constructor, yaml.Representer = constructor, _Writer
    yaml.preserve_quotes = True
    return yaml


def _dump(rows: list[Row]) -> str:
    yaml, stream = _yaml(_Editor), io.StringIO()
    yaml.width = 10**6
    yaml.dump(rows, stream)
    return stream.getvalue()
