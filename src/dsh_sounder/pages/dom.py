"""HTML as a small tree, built from lxml's events.

lxml's own tree ends where tags nest too deeply, as unclosed ones do. This one flattens instead.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from lxml import etree

from dsh_sounder.text.markdown import without_controls

_DEEPEST = 150

HEADINGS = frozenset(f"h{level}" for level in range(1, 7))
BLOCKS = HEADINGS | frozenset(
    "address article aside blockquote caption center dd details dialog div dl dt fieldset figcaption figure "  # noqa: SIM905
    "footer form header hgroup hr legend li main menu nav noscript ol p pre section summary table tbody td "
    "tfoot th thead tr ul".split()
)
# These mean nothing to a reader, and are often left open or misplaced.
_TRANSPARENT = frozenset(("html", "head", "body", "font", "wbr", "embed", "source", "track", "nobr"))
_UNSEEN = frozenset(
    "audio canvas datalist iframe noembed noframes object rp rt script select style svg template textarea "  # noqa: SIM905
    "title video".split()
)


@dataclass(eq=False, slots=True)
class Node:
    tag: str
    attributes: Mapping[str, str]
    children: list["Node | str"] = field(default_factory=list)
    has_blocks: bool = False

    def get(self, name: str) -> str:
        return self.attributes.get(name) or ""

    def elements(self) -> list["Node"]:
        return [child for child in self.children if isinstance(child, Node)]

    def remove(self, unwanted: Callable[["Node"], bool]) -> None:
        self.children = [child for child in self.children if isinstance(child, str) or not unwanted(child)]

    def walk(self) -> Iterator["Node"]:
        """This node and all below it, in the page's order."""
        stack = [self]
        while stack:
            yield (node := stack.pop())
            stack += reversed(node.elements())

    def text(self) -> str:
        return "".join(child if isinstance(child, str) else child.text() for child in self.children)


class Dom:
    """`root` holds what is shown, and `unseen` the scripts, titles and the like."""

    def __init__(self, source: str) -> None:
        self.root = Node("body", {})
        self.unseen: list[Node] = []
        self._open: list[Node] = [self.root]
        self._depth = 0
        parser = etree.HTMLParser(target=self, encoding="utf-8", huge_tree=True)
        etree.fromstring(source.encode(errors="replace") or b" ", parser)

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        parent = self._open[-1]
        node = Node(tag, attributes)
        if tag in _UNSEEN and not node.get("type").startswith("math/tex"):
            self.unseen.append(node)
        elif tag in _TRANSPARENT or (self._depth >= _DEEPEST and tag != "pre") or self._depth > _DEEPEST:
            if tag in BLOCKS or tag == "br":
                parent.children.append(Node("br", {}))
            node = parent
        else:
            parent.children.append(node)
        self._depth += node is not parent
        self._open.append(node)

    def end(self, tag: str) -> None:
        node = self._open.pop()
        if node is not (parent := self._open[-1]):
            self._depth -= 1
            parent.has_blocks |= tag not in _UNSEEN and (node.has_blocks or tag in BLOCKS)

    def data(self, text: str) -> None:
        self._open[-1].children.append(without_controls(text))

    def close(self) -> None:
        """lxml calls this, like the three above."""
