"""Reading a SearXNG reply, as JSON or as the results page."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dsh_sounder.backends.searxng.syntax import wakes_a_plugin
from dsh_sounder.models import Hit
from dsh_sounder.text.cleaning import as_text, iso_date, one_line, shorten, without_highlights

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_USEFUL_PLUGINS = ("plugin: calculator", "plugin: unit_converter")
_TIMED_ENGINE = re.compile(r"total_\d+_([^;,]+);")


@dataclass(slots=True)
class Page:
    hits: list[Hit]
    answers: list[str]
    failed: dict[str, str]  # engine: reason
    garbled: bool = False  # if it is empty: it held results or an error that could not be read
    skipped_search: bool = False  # an answerer took the query
    timed: set[str] | None = None  # engines that answered, even with nothing; None if not told

    @property
    def empty(self) -> bool:
        """An answer alone does not make up for engines that failed."""
        return not self.hits and (not self.answers or bool(self.failed))


def timed_engines(server_timing: str | None) -> set[str] | None:
    return set(_TIMED_ENGINE.findall(server_timing)) if server_timing and "total;" in server_timing else None


def read_json(body: dict[str, Any], query: str) -> Page:
    items = _items(body, "results", dict)
    if all(isinstance(item.get("score"), int | float) for item in items):
        items.sort(key=lambda item: -item["score"])  # undo the server's regrouping for its page layout
    results = [_result(item) for item in items]
    infoboxes = [_infobox(item) for item in _items(body, "infoboxes", dict)]
    answers = [{"answer": item} for item in _items(body, "answers", str)] + _items(body, "answers", dict)
    failed = [[*item, "", ""] for item in _items(body, "unresponsive_engines", list)]
    failed += [[item, ""] for item in _items(body, "unresponsive_engines", str)]
    failed += [
        [it.get("name") or it.get("engine"), it.get("error")]
        for it in _items(body, "unresponsive_engines", dict)
    ]
    return Page(
        hits=[hit for hit in (*infoboxes, *results) if hit.url],
        answers=[text for item in answers if _is_wanted(item, query) and (text := _answer(item))],
        failed={_label(item[0]): _label(item[1]) for item in failed},
        garbled=bool(body["results"] or body.get("error")),
        skipped_search=any(as_text(item.get("engine")).startswith("answerer:") for item in answers),
    )


def _items(holder: dict[str, Any], key: str, kind: type) -> list[Any]:
    value = holder.get(key)
    return [item for item in value if isinstance(item, kind)] if isinstance(value, list) else []


def _label(value: object) -> str:
    return shorten(one_line(as_text(value)), 60) or "unknown"


def _result(item: dict[str, Any]) -> Hit:
    return Hit(
        as_text(item.get("url")),
        as_text(item.get("title")),
        as_text(item.get("content")),
        iso_date(item.get("publishedDate")),
        tuple(_items(item, "engines", str) or filter(None, [as_text(item.get("engine"))])),
        tuple(position for position in _items(item, "positions", int) if 0 < position < 10**6),
    )


def _infobox(item: dict[str, Any]) -> Hit:
    links = [as_text(item.get("id")), *(as_text(link.get("url")) for link in _items(item, "urls", dict))]
    facts = [
        f"{label}: {value}."
        for fact in _items(item, "attributes", dict)
        if (label := as_text(fact.get("label"))) and (value := as_text(fact.get("value")))
    ]
    engines = _result(item).engines
    return Hit(
        next((link for link in links if link.startswith("http")), ""),
        as_text(item.get("infobox")),
        " ".join([without_highlights(as_text(item.get("content"))), *facts]),
        engines=engines,
        positions=(1,) * len(engines),
    )


def _is_wanted(answer: dict[str, Any], query: str) -> bool:
    engine = as_text(answer.get("engine"))
    if not engine:  # old versions and the results page do not say who answered
        return not wakes_a_plugin(query)
    return engine in _USEFUL_PLUGINS or not engine.startswith(("plugin:", "answerer:"))


def _answer(item: dict[str, Any]) -> str:
    weather = item.get("current")
    return (
        as_text(item.get("answer"))
        or "; ".join(
            filter(None, (as_text(entry.get("text")) for entry in _items(item, "translations", dict)))
        )
        or (as_text(weather.get("summary")) if isinstance(weather, dict) else "")
    )


def read_html(markup: str, query: str) -> Page | None:
    """None when this is some other page, such as a login form."""
    from selectolax.lexbor import LexborHTMLParser

    document = LexborHTMLParser(markup)
    if not document.css_first("#main_results, #urls, article.result"):
        return None
    hits = [_html_infobox(node) for node in document.css("aside.infobox")]
    hits += [_html_result(node) for node in document.css("article.result, div.result")]
    answers = [] if wakes_a_plugin(query) else document.css("#answers .answer")
    return Page(
        hits=[hit for hit in hits if hit.url],
        answers=[text for node in answers if (text := _html_answer(node))],
        failed={
            _label(_text(cell.parent, "td.engine-name")): _label(cell.text())
            for cell in document.css("td.response-error")
        },
        garbled=not document.css_first(".dialog-error-block")
        and bool(document.css_first('.result, #urls a[href^="http"]')),
    )


def _text(node: "LexborNode | None", selector: str) -> str:
    found = node.css_first(selector) if node else None
    return found.text().strip() if found else ""


def _href(node: "LexborNode", selector: str) -> str:
    found = node.css_first(selector)
    return (found.attributes.get("href") or "") if found else ""


def _html_result(node: "LexborNode") -> Hit:
    link = "h3 > a, h4.result_header > a"
    return Hit(
        _href(node, link),
        _text(node, link),
        _text(node, "p.content:not(.empty_element), p.result-content"),
        iso_date(_text(node, "time")),
        tuple(label.text().strip() for label in node.css(".engines > span, span.label-default")),
    )


def _html_infobox(node: "LexborNode") -> Hit:
    return Hit(_href(node, ".urls a"), _text(node, "h2"), _text(node, "p"))


def _html_answer(node: "LexborNode") -> str:
    for link in node.css("a.answer-url"):
        link.decompose()
    return node.text(separator=" ").strip()
