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
_LITTLE_PROSE = 500

_PARTS_OF_TEXT = HEADINGS | {"p", "pre", "li", "ul", "ol", "tr", "tbody", "dd", "dl", "blockquote"}
_NEVER_FURNITURE = HEADINGS | {"code", "a", "td", "tr", "dt", "dl"}
_FURNITURE_TAGS = {"nav", "footer", "aside", "dialog", "button", "menu", "noscript"}
_FURNITURE_ROLES = {"navigation", "banner", "contentinfo", "complementary", "search", "dialog", "menu"}
_FURNITURE = re.compile(
    r"\b(?:(?:sphinx)?sidebar|side bar|footer|related|relatedposts|recommend\w*|newsletter|outbrain|taboola"
    r"|cookies?|consent|gdpr|onetrust|popup|modal|trending|popular|respond)\b"
)
# These also turn up on pieces of the text itself, so they count only where there is little prose.
_SMALL_FURNITURE = re.compile(
    r"\b(?:nav|navbar|navigation|navheader|navfooter|menu|breadcrumbs?|crumbs?|masthead|toolbar|pagination"
    r"|pager|share|sharing|sharedaddy|social|subscribe|subscription|signup|promo|ads?|advert\w*|sponsor\w*"
    r"|editsection|noprint|skip|toc|copyright)\b"
)
_ARTICLE_FURNITURE = re.compile(
    r"\b(?:caption|credits?|byline|bio|author|tags|meta|gallery|slideshow|widget|teaser|more|banner|cta)\b"
)
_BODY = re.compile(r"(?<!\S)(?:entry-content|article-body|post-content)(?!\S)")
_COMMENTS = re.compile(r"\b(?:comments?|commentlist|disqus|replies)\b")
_CALLOUT = re.compile("note|admonition|callout|tip|warning|quote|topic")
# For the eye or the mouse alone, or only for those who use neither.
_DECORATION = re.compile(
    r"\b(?:headerlink|hash link|anchorjs link|sr only|visually ?hidden|screen reader text|linenos?|linenodiv"
    r"|line numbers rows|pre numbering|hljs ln numbers|katex html|mathjax preview|copybutton)\b"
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
    jumps: int = 0  # links to places on this page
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
        weights, root, about = self._weights, self._root, self._about
        self._weigh(root)
        self._suspect(root)
        around_headline = _path_to(root, about.headline)
        self._suspects -= {node for node in around_headline if weights[node].prose > _LITTLE_PROSE / 2}
        self._remove_suspects()
        self._weigh(root)

        marked = (node for node in root.walk() if node.tag == "main" or node.get("role") == "main")
        main = max(marked, key=lambda node: weights[node].prose, default=root)
        if 2 * weights[main].prose < weights[root].prose:
            main = root
        best = max(filter(_is_container, main.walk()), key=lambda node: weights[node].balance, default=main)
        is_index = weights[best].prose < max(weights[main].links / 10, 4 * _CRUMB)
        is_manual = not about.is_article and (main is not root or weights[best].code < weights[main].code)
        if is_index or is_manual or about.is_thread:
            return main
        best = self._narrowed(self._declared_body(main, best) or best)
        if about.is_article and not weights[best].code and weights[best].links < weights[best].prose:
            self._remove_link_lists(best)
        # Text under the headline is a lead, or the real article where a feed of others outweighs it.
        opening = next((it for it in _path_to(root, about.headline) if weights[it].prose > 4 * _CRUMB), best)
        is_apart = not (best in opening.walk() or opening in best.walk())
        return Node("div", {}, [opening, best]) if is_apart else best

    def _weigh(self, node: Node, in_link: bool = False) -> _Weight:
        weight = self._weights[node] = _Weight()
        is_jump = node.get("href").startswith("#")
        in_link = in_link or (node.tag == "a" and "href" in node.attributes and not is_jump)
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
            weight.jumps += part.jumps
            weight.prose += part.prose
            weight.noise += part.noise
            weight.code += part.code
            weight.headings += part.headings
            weight.loose += part.loose
            weight.loose_links += part.loose_links
        if is_jump:
            weight.jumps = weight.text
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
        for child in node.elements() if node.tag != "pre" else ():
            if self._is_furniture(child):
                self._suspects.add(child)
            self._suspect(child)

    def _is_furniture(self, node: Node) -> bool:
        weight, is_article = self._weights[node], self._about.is_article
        if is_article and (node.tag == "figcaption" or (node.has_blocks and _is_comments(node))):
            return True
        if weight.code:
            return False
        if node.tag in ("ul", "ol") and weight.jumps > 0.9 * weight.text and not weight.headings:
            return True  # a table of contents
        is_wordy = weight.links < weight.text / 4
        if node.tag in _FURNITURE_TAGS or node.get("role") in _FURNITURE_ROLES:
            is_callout = node.tag == "aside" and not is_article and _CALLOUT.search(node.get("class"))
            return not (is_callout or (node.tag == "button" and "aria-expanded" in node.attributes))
        if not node.attributes or node.tag in _NEVER_FURNITURE:
            return False
        if "hidden" in node.attributes or _HIDDEN_STYLE.search(node.get("style")):
            is_folded = node.get("role") == "tabpanel" or node.get("hidden") == "until-found"
            return not (is_folded or "math" in node.get("class"))
        if not (is_article or node.has_blocks or node.tag in BLOCKS):
            return "editsection" in node.get("class")
        if (
            is_wordy
            and not is_article
            and weight.prose > 2 * _LITTLE_PROSE
            and "consent" not in node.get("id")
        ):
            return False
        # A section's id is made from its heading, and a chapter on cookies is no cookie banner.
        is_section = weight.headings and is_wordy and (node.tag == "section" or not is_article)
        names = _words(node.get("class") if is_section else f"{node.get('class')} {node.get('id')}")
        if _FURNITURE.search(names) or (self._about.is_thread and "signature" in names):
            return True
        named = _SMALL_FURNITURE.search(names) or (is_article and _ARTICLE_FURNITURE.search(names))
        return bool(named) and not (is_wordy and weight.prose > _LITTLE_PROSE)

    def _remove_suspects(self) -> None:
        """All but those around the page's best text, for which suspicion counts as a discount."""
        best_balance, spared = _CRUMB / 2, tuple[Node, ...]()

        def balance_without_suspects(node: Node, around: tuple[Node, ...], discount: float) -> float:
            nonlocal best_balance, spared
            if node in self._suspects:
                discount *= (
                    0.02 if _is_comments(node) or "consent" in node.get("id") else 0.7 if around else 0.3
                )
                around += (node,)
            balance = self._weights[node].balance
            for child in node.elements() if node.tag != "pre" else ():
                kept = balance_without_suspects(child, around, discount)
                balance -= self._weights[child].balance - (0 if child in self._suspects else kept)
            if balance * discount > best_balance:
                best_balance, spared = balance * discount, around
            return balance

        balance_without_suspects(self._root, (), 1)
        doomed = self._suspects.difference(spared)
        for node in self._root.walk():
            node.remove(lambda child: child in doomed or _is_decoration(child))

    def _declared_body(self, main: Node, best: Node) -> Node | None:
        """The one element that an article names as its body, if that holds enough to be believed."""
        named = [
            node
            for node in main.walk()
            if node.has_blocks and (node.get("itemprop") == "articleBody" or _BODY.search(node.get("class")))
        ]
        if not (self._about.is_article and named and set(named) <= set(named[0].walk())):
            return None
        body, whole = self._weights[named[0]], self._weights[best]
        return (
            named[0] if body.prose > max(whole.prose / 5, _LITTLE_PROSE) and body.code >= whole.code else None
        )

    def _narrowed(self, node: Node) -> Node:
        """Down to the element that holds nearly all the prose, and every piece of code."""
        weights, whole = self._weights, self._weights[node]
        share, most = (0.2, 5 * _LITTLE_PROSE) if self._about.is_article else (0.08, _LITTLE_PROSE)
        least = whole.prose - min(share * whole.prose, most)
        while inner := max(node.elements(), key=lambda child: weights[child].prose, default=None):
            # What stands beside a table explains it.
            if not _is_container(inner) or (inner.tag == "table" and not self._about.is_article):
                break
            if weights[inner].prose < least or weights[inner].code < whole.code:
                break
            node = inner
        return node

    def _remove_link_lists(self, root: Node) -> None:
        def is_link_list(node: Node) -> bool:
            weight = self._weights[node]
            is_linky = weight.noise > 2 * weight.prose and weight.links > weight.text / 2
            return is_linky and node.tag in ("div", "section", "header", "ul", "ol")

        for node in root.walk():
            node.remove(is_link_list)


def _path_to(node: Node, target: Node | None) -> list[Node]:
    """The elements around `target`, from the inside out."""
    for child in node.elements() if target and node.has_blocks else ():
        if child is target:
            return [node]
        if path := _path_to(child, target):
            return [*path, node]
    return []


def _is_container(node: Node) -> bool:
    return node.tag not in _PARTS_OF_TEXT and (node.has_blocks or node.tag in BLOCKS)


def _is_comments(node: Node) -> bool:
    return bool(node.attributes and _COMMENTS.search(_words(f"{node.get('class')} {node.get('id')}")))


def _is_decoration(node: Node) -> bool:
    if not (names := node.get("class")) or (node.tag == "pre" and "lineno" not in names.split()):
        return False
    is_gutter = node.tag == "td" and "gutter" in names
    return is_gutter or bool(_DECORATION.search(_words(names)) and not _holds_code(node))


def _holds_code(node: Node) -> bool:
    """Some highlighters name the whole block after its line numbers."""
    return node.has_blocks and any(it.tag == "pre" and re.search(r"[^\d\s]", it.text()) for it in node.walk())


@lru_cache(maxsize=4096)
def _words(names: str) -> str:
    """`postShare-bar` as `post share bar`, without modifiers like `has-sidebar`."""
    return _WORD_BREAK.sub(" ", _MODIFIER.sub("", names)).lower()
