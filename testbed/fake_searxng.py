"""A stand-in for today's SearXNG, with engines whose speed and failures a test chooses."""

import asyncio
import contextlib
import re
import ssl
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, TypeVar
from urllib.parse import urlsplit

from aiohttp import web

from testbed import web as index
from testbed.server import RECORD, Handler, Request, Server

T = TypeVar("T")
PerQuery = T | Callable[[str], T]  # a value, or a function of the query
Result = Mapping[str, Any]  # url, title, content and any other field of SearXNG's

_VALID = {
    "language": r"all|auto|[a-z]{2,3}(-[a-zA-Z]{2})?",
    "time_range": r"|day|week|month|year",
    "safesearch": r"[012]",
    "pageno": r"[1-9]\d*",
}
_JSON_REQUESTS_AN_HOUR = 4


def _for(query: str, value: PerQuery[T]) -> T:
    return value(query) if callable(value) else value


@dataclass
class Engine:
    name: str
    latency: PerQuery[float] = 0.0  # seconds; past the search's timeout it is reported as "timeout"
    failure: PerQuery[str | None] = None  # such as "CAPTCHA" or "too many requests"
    results: PerQuery[Sequence[Result]] | None = None  # by default, the top ten of testbed.web
    coverage: float = 1.0  # two engines at 0.5 share about half of their results
    categories: Sequence[str] = ("general",)
    enabled: bool = True
    time_range_support: bool = True
    paging: bool = True  # given `results` are all on the first page
    timeout: float | None = None  # by default the server's; a search waits for the longest of its engines'

    def find(self, query: str, page: int = 1) -> Sequence[Result]:
        if self.results is not None:
            return _for(query, self.results) if page == 1 else []
        hits = index.search(query, 10 * page, engine=self.name, coverage=self.coverage)[10 * (page - 1) :]
        return [{"url": hit.url, "title": hit.title, "content": hit.snippet} for hit in hits]


class FakeSearxng(Server):
    """Every option is an attribute too, read on each request.

    results     shorthand for one engine that gives these
    extra       replaces keys of the JSON reply, such as `answers` or `infoboxes`
    fault       a handler from testbed.faults that answers every request instead
    hook        sees each search; it may return a handler that answers instead, or keys as in `extra`
    slots       searches served at once; an abandoned one keeps its slot to the end
    suspension  seconds for which an engine is left out after it fails; a real instance has 5
    limiter     allows four requests an hour with `format=json` in the URL, and counts refused ones too
    language    the instance's `default_lang`; `language_of` gives what a search was made in
    """

    def __init__(
        self,
        engines: Sequence[Engine] | None = None,
        *,
        results: PerQuery[Sequence[Result]] | None = None,
        extra: Mapping[str, Any] | None = None,
        fault: Handler | None = None,
        hook: Callable[[Request], Handler | Mapping[str, Any] | None] | None = None,
        json: bool = True,
        limiter: bool = False,
        prefix: str = "",
        timeout: float = 3.0,
        slots: int | None = None,
        suspension: float = 0.0,
        language: str = "auto",
        tls: ssl.SSLContext | None = None,
    ) -> None:
        super().__init__(tls=tls)
        self.engines = list(engines or [Engine("alpha", results=results)])
        self.extra = extra or {}
        self.fault = fault
        self.hook = hook
        self.json = json
        self.limiter = limiter
        self.language = language
        self._json_requests: list[float] = []
        self.prefix = prefix
        self.timeout = timeout
        self.suspension = suspension
        self._slots = asyncio.Semaphore(slots) if slots else contextlib.nullcontext()
        self._suspended: dict[str, tuple[float, str]] = {}

    @property
    def searches(self) -> list[Request]:
        return [request for request in self.requests if "q" in request.params]

    @property
    def queries(self) -> list[str]:
        return [request.params["q"] for request in self.searches]

    async def handle(self, request: web.Request) -> web.StreamResponse:
        if self.fault:
            return await self.fault(request)
        if request.path == f"{self.prefix}/healthz":
            return web.Response(text="OK")
        if request.path == f"{self.prefix}/config":
            return web.json_response(self._config())
        if request.path != f"{self.prefix}/search":
            raise web.HTTPNotFound(text="<!doctype html><h1>Page not found</h1>", content_type="text/html")
        if self.limiter and request.query.get("format") == "json":
            self._json_requests = [
                at for at in (*self._json_requests, time.time()) if at > time.time() - 3600
            ]
            if len(self._json_requests) > _JSON_REQUESTS_AN_HOUR:
                return web.Response(status=429, text="Too Many Requests", content_type="text/html")
        override = self.hook and self.hook(request[RECORD])
        if callable(override):
            return await override(request)
        return await self._search(request[RECORD].params, {**self.extra, **(override or {})})

    def _config(self) -> dict[str, Any]:
        fields = ("name", "categories", "enabled", "time_range_support", "paging")
        return {
            "instance_name": "SearXNG",
            "version": "2026.8.22",
            "limiter": {"enabled": self.limiter},
            "categories": sorted({category for engine in self.engines for category in engine.categories}),
            "engines": [
                {"shortcut": engine.name[:3], "timeout": engine.timeout or self.timeout}
                | {f: getattr(engine, f) for f in fields}
                for engine in self.engines
            ],
        }

    async def _search(self, params: Mapping[str, str], extra: Mapping[str, Any]) -> web.Response:
        as_json = params.get("format") == "json"
        if as_json and not self.json:
            raise web.HTTPForbidden(text="<!doctype html><h1>Forbidden</h1>", content_type="text/html")
        if error := _complaint(params):
            return web.json_response({"error": error}, status=400)
        reply, timing = await asyncio.shield(self._ask_engines(params))
        reply |= extra
        headers = {"Server-Timing": timing}
        if as_json:
            return web.json_response(reply, headers=headers)
        return web.Response(text=_page(reply), content_type="text/html", headers=headers)

    def selected(self, params: Mapping[str, str]) -> list[Engine]:
        """The engines that a search with these parameters runs."""
        names, categories, disabled = (
            {part.strip() for part in params.get(key, "").split(",")}
            for key in ("engines", "categories", "disabled_engines")
        )
        names &= {engine.name for engine in self.engines}
        categories &= {category for engine in self.engines for category in engine.categories}
        if not names and not categories:
            categories = {"general"}

        def by_category(engine: Engine) -> bool:
            shared = categories.intersection(engine.categories)
            return engine.enabled and any(f"{engine.name}__{name}" not in disabled for name in shared)

        chosen = [engine for engine in self.engines if engine.name in names or by_category(engine)]
        chosen = [engine for engine in chosen if engine.paging or params.get("pageno", "1") == "1"]
        return [engine for engine in chosen if engine.time_range_support or not params.get("time_range")]

    def language_of(self, request: Request) -> str:
        chosen, browser = request.params.get("language", self.language), request.headers["accept-language"]
        if chosen not in ("", "auto"):
            return chosen
        return browser if browser != "*" else "all" if chosen else "en"

    async def _ask_engines(self, params: Mapping[str, str]) -> tuple[dict[str, Any], str]:
        query = params["q"]
        async with self._slots:
            answered, failed, total, now = [], [], 0.0, time.monotonic()
            running = []
            for engine in self.selected(params):
                until, why = self._suspended.get(engine.name, (0.0, ""))
                if until - self.suspension <= now < until:
                    failed.append([engine.name, f"Suspended: {why}"])
                else:
                    running.append(engine)
            longest = max((engine.timeout or self.timeout for engine in running), default=0)
            timeout = min(longest, float(params.get("timeout_limit", "inf")))
            for engine in running:
                latency = _for(query, engine.latency)
                total = max(total, min(latency, timeout))
                if failure := "timeout" if latency > timeout else _for(query, engine.failure):
                    failed.append([engine.name, failure])
                    self._suspended[engine.name] = (now + min(latency, timeout) + self.suspension, failure)
                else:
                    answered.append((latency, engine))
            answered.sort(key=lambda pair: pair[0])
            results = merge(
                [(engine, engine.find(query, int(params.get("pageno", 1)))) for _, engine in answered]
            )
            await asyncio.sleep(now + total - time.monotonic())
        timing = [f"total;dur={total * 1000:.3f}", "render;dur=0"] + [
            f"{kind}_{rank}_{engine.name};dur={latency * 1000:.3f}"
            for kind in ("total", "load")
            for rank, (latency, engine) in enumerate(answered)
        ]
        empty = {key: [] for key in ("answers", "corrections", "infoboxes", "suggestions")}
        return {"query": query, "results": results, **empty, "unresponsive_engines": failed}, ", ".join(
            timing
        )


def _complaint(params: Mapping[str, str]) -> str | None:
    for name, pattern in _VALID.items():
        if name in params and not re.fullmatch(pattern, params[name]):
            return f"Invalid value {params[name]} for parameter {name}"
    return None if params.get("q") else "No query"


def merge(lists: Sequence[tuple[Engine, Sequence[Result]]]) -> list[dict[str, Any]]:
    """SearXNG's order: the number of engines that found a page, times the sum of 1/position."""
    merged: dict[Any, dict[str, Any]] = {}
    for engine, results in lists:
        for position, result in enumerate(results, 1):
            first = {"content": "", "publishedDate": None, "template": "default.html", **result}
            first |= {"engine": engine.name, "category": engine.categories[0], "engines": [], "positions": []}
            entry = merged.setdefault(str(result.get("url")).split("://")[-1], first)
            entry["engines"].append(engine.name)
            entry["positions"].append(position)
    for entry in merged.values():
        entry["score"] = len(entry["positions"]) * sum(1 / position for position in entry["positions"])
    return sorted(merged.values(), key=lambda entry: -entry["score"])


def _article(result: Result) -> str:
    url, date = escape(result["url"]), (result.get("publishedDate") or "").replace("T", " ")
    return (
        f'<article class="result"><a class="url_header" href="{url}">{urlsplit(url).netloc}</a>'
        f'<h3><a href="{url}">{escape(result.get("title", ""))}</a></h3>'
        + (date and f'<time class="published_date" datetime="">{escape(date)}</time>')
        + f'<p class="content">{escape(result.get("content", ""))}</p><div class="engines">'
        + "".join(f"<span>{escape(name)}</span>" for name in result.get("engines", ()))
        + "</div></article>"
    )


def _page(reply: Mapping[str, Any]) -> str:
    """Only the ids and class names are SearXNG's."""
    answers = "".join(
        f'<div class="answer"><span>{escape(a["answer"])}</span></div>' for a in reply["answers"]
    )
    failures = "".join(
        f'<tr><td class="engine-name">{escape(name)}</td><td class="response-error">{escape(why)}</td></tr>'
        for name, why in reply["unresponsive_engines"]
    )
    found = "".join(map(_article, reply["results"])) or '<div class="dialog-error-block">Nothing here.</div>'
    return (
        '<!doctype html><meta charset="utf-8"><meta name="generator" content="searxng/2026.8.22">'
        f"<title>{escape(reply['query'])} - SearXNG</title>"
        f'<div id="results"><div id="answers">{answers}</div>'
        f'<div id="engines_msg"><table>{failures}</table></div><div id="urls">{found}</div></div>'
    )
