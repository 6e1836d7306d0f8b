"""Finding a page's own text among its menus, teasers and advertisements.

Prose counts for an element, and links and crumbs count against it. The element with the best balance is
the page's. Names such as `sidebar` only raise suspicion, as sites also put them on wrappers of everything.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from dsh_sounder.pages.dom import BLOCKS, HEADINGS, Node
from dsh_sounder.pages.metadata import Metadata

# Sizes are in UTF-8 bytes, which measure content about equally in English and in Chinese.
_CRUMB = 25  # so much of any paragraph earns nothing

_FURNITURE_TAGS = {"nav", "footer", "aside", "dialog", "button", "menu", "noscript"}
_FURNITURE_ROLES = {
    "navigation",
    "banner",
    "contentinfo",
    "complementary",
    "search",
    "dialog",
    "menu",
    "toolbar",
}
_FURNITURE = re.compile(
    r"\b(?:nav|navbar|navigation|nav(?:header|footer)|menu|breadcrumbs?|crumbs?|(?:sphinx)?sidebar"
    r"|side bar|footer"
    r"|masthead|toolbar|pagination|pager|share|sharing|sharedaddy|social|related|relatedposts|recommend\w*"
    r"|newsletter|subscribe|subscription|signup|promo|ads?|advert\w*|sponsor\w*|outbrain|taboola|cookies?|consent"
    r"|gdpr|popup|modal|trending|popular|editsection|noprint|skip|toc|copyright|signature|respond)\b"
)
_ARTICLE_FURNITURE = re.compile(
    r"\b(?:caption|credits?|byline|bio|author|tags|meta|gallery|slideshow|widget|teaser|more|banner|cta)\b"
)
_COMMENTS = re.compile(r"\b(?:comments?|commentlist|disqus|replies)\b")
# For the eye or the mouse alone, or only for those who use neither.
_DECORATION = re.compile(
    r"\b(?:headerlink|hash link|header anchor|anchorjs link|sr only|visually ?hidden|screen reader text"
    r"|linenos?"
    r"|linenodiv|line numbers rows|pre numbering|hljs ln numbers|katex html|mathjax preview|copybutton)\b"
)
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_MODIFIER = re.compile(r"(?<!\S)(?:(?:has|with|no|is|tag|category|language|lang|highlight)-\S+|\S*[:\[]\S*)")


@dataclass(slots=True)
class _Weight:
    text: int = 0
    links: int = 0
    prose: int = 0
    noise: float = 0
    code: int = 0  # blocks of it
    headings: int = 0
    loose: int = 0  # text that no block below has taken
    loose_links: int = 0

    @property
    def balance(self) -> float:
        return self.prose - self.noise


def main_content(root: Node, about: Metadata) -> Node:
    """Removes the furniture from the tree, and gives the element that holds the rest."""
    return _Finder(root, about).find()


class _Finder:
    def __init__(self, root: Node, about: Metadata) -> None:
        self._root, self._about = root, about
        self._weights: dict[Node, _Weight] = {}
        self._suspects: set[Node] = set()

    def find(self) -> Node:
        weights, root = self._weights, self._root
        self._weigh(root)
        self._suspect(root)
        self._remove_suspects(root)
        self._weigh(root)

        marked = [node for node in root.walk() if node.tag == "main" or node.get("role") == "main"]
        main = max(marked, key=lambda node: weights[node].prose, default=root)
        if 2 * weights[main].prose < weights[root].prose:
            main = root
        best = max(
            (node for node in main.walk() if _is_container(node)),
            key=lambda it: weights[it].balance,
            default=main,
        )
        is_index = weights[best].prose < 0.1 * weights[main].links or weights[best].prose < 4 * _CRUMB
        if is_index or self._about.is_thread:
            return main
        if not self._about.is_article and (main is not root or weights[best].code < weights[main].code):
            return main
        best = self._narrowed(best)
        self._remove_link_lists(best)
        return best

    def _weigh(self, node: Node, in_link: bool = False) -> _Weight:
        weight = self._weights[node] = _Weight()
        in_link = in_link or (
            node.tag == "a" and "href" in node.attributes and not node.get("href").startswith("#")
        )
        if node.tag == "pre":
            weight.text = weight.prose = len(node.text().encode())
            weight.code = 1
            self._weights.update(dict.fromkeys(list(node.walk())[1:], _Weight()))
            return weight
        for child in node.children:
            if isinstance(child, str):
                size = len(" ".join(child.split()).encode())
                weight.text += size
                weight.loose += size
                weight.links += size * in_link
                weight.loose_links += size * in_link
                continue
            part = self._weigh(child, in_link)
            weight.text += part.text
            weight.links += part.links
            weight.prose += part.prose
            weight.noise += part.noise
            weight.code += part.code
            weight.headings += part.headings
            weight.loose += part.loose
            weight.loose_links += part.loose_links
        if weight.loose and (node is self._root or (node.tag in BLOCKS and node.tag not in ("td", "th"))):
            own = weight.loose - weight.loose_links
            if weight.loose_links > 2 * own:
                weight.noise += weight.loose + _CRUMB / 2
            elif node.tag in HEADINGS:
                weight.headings += 1
            elif own > _CRUMB or node.tag in ("tr", "li", "dt", "dd", "p"):
                weight.prose += max(own - _CRUMB, own // 4)
            else:
                weight.noise += _CRUMB / 2
            weight.loose = weight.loose_links = 0
        return weight

    def _suspect(self, node: Node) -> None:
        for child in node.elements():
            if self._is_furniture(child):
                self._suspects.add(child)
            if child.tag != "pre":
                self._suspect(child)

    def _is_furniture(self, node: Node) -> bool:
        weight = self._weights[node]
        if node.tag == "pre" or (
            weight.code and node.tag not in ("nav", "footer") and not self._about.is_article
        ):
            return False
        if node.tag in _FURNITURE_TAGS or node.get("role") in _FURNITURE_ROLES:
            is_note = node.tag == "aside" and not self._about.is_article and weight.links < weight.text / 3
            return not (
                is_note and re.search("note|admonition|callout|tip|warning|quote|topic", node.get("class"))
            )
        if not node.attributes:
            return node.tag == "figcaption" and self._about.is_article
        if "hidden" in node.attributes or _HIDDEN_STYLE.search(node.get("style")):
            return not weight.code and node.get("role") != "tabpanel" and "math" not in node.get("class")
        if (
            node.tag in HEADINGS
            or node.tag in ("code", "a", "td", "tr", "dt", "dl")
            or (node.tag == "span" and not node.has_blocks and not self._about.is_article)
        ):
            return False
        # A section's id is made from its heading, so a chapter on cookies is no cookie banner.
        names = _words(
            node.get("class") if self._is_section(node) else f"{node.get('class')} {node.get('id')}"
        )
        if self._about.is_article and (node.tag == "figcaption" or _COMMENTS.search(names)):
            return True
        return not weight.code and bool(
            _FURNITURE.search(names) or (self._about.is_article and _ARTICLE_FURNITURE.search(names))
        )

    def _is_section(self, node: Node) -> bool:
        first = next((child for child in node.elements() if self._weights[child].text), None)
        return bool(
            first and first.tag in HEADINGS and (node.tag == "section" or "sect" in node.get("class"))
        )

    def _remove_suspects(self, root: Node) -> None:
        """All but those around the page's best text, for which suspicion counts as a discount."""
        best: tuple[float, tuple[Node, ...]] = (0, ())

        def own_balance(node: Node, around: tuple[Node, ...], discount: float) -> float:
            nonlocal best
            if node in self._suspects:
                around += (node,)
                discount *= (
                    0.02
                    if _COMMENTS.search(_words(f"{node.get('class')} {node.get('id')}"))
                    else 0.3
                    if len(around) == 1
                    else 0.7
                )
            balance = self._weights[node].balance
            for child in node.elements() if node.tag != "pre" else ():
                kept = own_balance(child, around, discount)
                balance -= self._weights[child].balance - (0 if child in self._suspects else kept)
            if balance * discount > best[0]:
                best = balance * discount, around
            return balance

        own_balance(root, (), 1)
        doomed = self._suspects.difference(best[1] if best[0] > _CRUMB / 2 else ())
        for node in root.walk():
            node.children = [
                it for it in node.children if isinstance(it, str) or not (it in doomed or _is_decoration(it))
            ]

    def _narrowed(self, node: Node) -> Node:
        """Down to the element that holds nearly all the prose, and every piece of code."""
        weights, whole = self._weights, self._weights[node]
        share = 0.8 if self._about.is_article else 0.92
        while inner := max(node.elements(), key=lambda child: weights[child].prose, default=None):
            if (
                not _is_container(inner)
                or weights[inner].prose < share * whole.prose
                or weights[inner].code < whole.code
            ):
                break
            node = inner
        return node

    def _remove_link_lists(self, root: Node) -> None:
        if self._weights[root].code or not self._about.is_article:
            return
        for node in root.walk():
            if node.tag not in ("table", "tbody", "tr", "ul", "ol"):
                node.children = [
                    it for it in node.children if isinstance(it, str) or not self._is_link_list(it)
                ]

    def _is_link_list(self, node: Node) -> bool:
        weight = self._weights[node]
        return (
            node.tag in BLOCKS
            and node.tag not in HEADINGS
            and node.tag != "table"
            and weight.noise > 2 * weight.prose
            and weight.links > weight.text / 2
        )


def _is_container(node: Node) -> bool:
    return node.tag not in ("p", "pre", "li", "ul", "ol", "tr", "tbody", "dd", "dl", "blockquote") and (
        node.has_blocks or node.tag in BLOCKS
    )


def _is_decoration(node: Node) -> bool:
    names = node.get("class")
    return bool(
        names
        and node.tag != "pre"
        and (_DECORATION.search(_words(names)) or (node.tag == "td" and "gutter" in names))
    )


@lru_cache(maxsize=4096)
def _words(names: str) -> str:
    """`postShare-bar` as `post share bar`, without modifiers like `has-sidebar`."""
    return _WORD_BREAK.sub(" ", _MODIFIER.sub("", names)).lower()
