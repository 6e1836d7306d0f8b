"""SearXNG's results page, read into the shape of its JSON reply."""

from collections.abc import Iterator
from contextlib import suppress
from html.parser import HTMLParser
from typing import Any
from xml.etree.ElementTree import Element, SubElement

# Several times a real page's. A page past them is refused, because it is read on the event loop.
_MOST_CHARACTERS = 1_000_000
_MOST_TAGS = 20_000
_DEEPEST = 100
_VOID = frozenset(
    ("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr")
)


class _Tree(HTMLParser):
    """Each piece of text is an element of its own, so that none is ever joined to a longer one."""

    def __init__(self) -> None:
        super().__init__()
        self.open = [Element("")]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        element = SubElement(self.open[-1], tag, {name: value or "" for name, value in attrs})
        if len(self.open) > _DEEPEST:
            raise ValueError
        if tag not in _VOID:
            self.open.append(element)

    def handle_endtag(self, tag: str) -> None:
        for depth in range(len(self.open) - 1, 0, -1):
            if self.open[depth].tag == tag:
                del self.open[depth:]
                return

    def handle_data(self, data: str) -> None:
        SubElement(self.open[-1], "").text = data


def as_json(markup: str) -> dict[str, Any] | None:
    """None when this is some other page, such as a login form."""
    if len(markup) > _MOST_CHARACTERS or markup.count("<") > _MOST_TAGS:
        return None
    tree = _Tree()
    # It is never closed: that would rescan an unfinished tag for each `<` in it.
    with suppress(ValueError, AssertionError):
        tree.feed(markup)
        return _reply(tree.open[0])
    return None


def _reply(page: Element) -> dict[str, Any] | None:
    results = [_result(node) for node in _all(page, ".result")]
    if not (any(result["url"] for result in results) or list(_all(page, "#main_results #urls"))):
        return None
    if not results and not list(_all(page, ".dialog-error-block")):  # results in a theme that we cannot read
        results = [{} for link in _all(_first(page, "#urls"), "a") if link.get("href", "").startswith("http")]
    return {
        "results": results,
        "infoboxes": [
            {"id": _href(_first(box, ".urls")), "infobox": _text(box, "h2"), "content": _text(box, "p")}
            for box in _all(page, ".infobox")
        ],
        "answers": [
            " ".join(_text(part) for part in answer if "answer-url" not in part.get("class", "")).strip()
            for answer in _all(_first(page, "#answers"), ".answer")
        ],
        "corrections": [
            field.get("value")
            for field in _all(_first(page, "#corrections"), "input")
            if field.get("type") == "submit"
        ],
        "unresponsive_engines": [
            [_text(row, ".engine-name"), reason]
            for row in _all(page, "tr")
            if (reason := _text(row, ".response-error"))
        ],
    }


def _result(node: Element) -> dict[str, Any]:
    heading = _first(node, "h3 .result_header")
    rows = (_text(row).partition(":") for row in _all(_first(node, ".attributes"), "div"))
    facts = {label: value.strip() for label, _, value in rows}
    engines = [*_first(node, ".engines").findall("span"), *_all(node, ".label-default")]
    snippet = _first(node, ".content .result-content")
    return {
        "url": _href(heading),
        "title": _text(heading),
        "content": "" if "empty_element" in snippet.get("class", "") else _text(snippet),
        "publishedDate": _text(node, "time"),
        "pubdate": _first(node, "time").get("datetime"),
        "engines": [_text(label) for label in engines],
        "authors": facts.get("Author", "").split(", "),
        "doi": facts.get("DOI"),
        "version": facts.get("Version"),
        "pdf_url": next(
            (a.get("href") for a in _all(_first(node, ".altlink"), "a") if _text(a) == "PDF"), ""
        ),
    }


def _all(node: Element, names: str) -> Iterator[Element]:
    """The outermost elements below `node` with any of these: a tag, a `.class` or an `#id`."""
    wanted, ahead = set(names.split()), list(reversed(node))
    while ahead:
        child = ahead.pop()
        classes = (f".{name}" for name in child.get("class", "").split())
        if child.tag and not wanted.isdisjoint((child.tag, f"#{child.get('id')}", *classes)):
            yield child
        else:
            ahead.extend(reversed(child))


def _first(node: Element, names: str) -> Element:
    return next(_all(node, names), Element(""))


def _text(node: Element, names: str = "") -> str:
    return "".join((_first(node, names) if names else node).itertext()).strip()


def _href(node: Element) -> str:
    return _first(node, "a").get("href", "")
