"""Web engines scraped by the ddgs library, raced against each other.

Its engine classes are used directly. `DDGS.text` would fall back to every engine for a name that is switched
off, reorder the results, and run in a thread pool that Python waits for at exit.
"""

import asyncio
import math
from functools import partial
from types import SimpleNamespace
from typing import Any
from urllib.parse import unquote

import httpx2

from dsh_sounder.backends.base import Backend
from dsh_sounder.backends.connection import Connection
from dsh_sounder.backends.http_errors import TRY_LATER
from dsh_sounder.backends.query_limits import locale_of, with_operators
from dsh_sounder.concurrency import in_thread
from dsh_sounder.errors import Unavailable, Unreachable
from dsh_sounder.models import Hit, Query, Reply
from dsh_sounder.net.routes import proxy_for, shown

# Its encyclopedias are left out: their loose matches would hide that every web engine is blocked.
ENGINES = ("duckduckgo", "yahoo", "startpage")
_STRICT_ENGINES = ("startpage",)  # the others ignore safe search
_MAX_SECONDS = 5


def request(query: Query) -> dict[str, Any]:
    # A region is always sent, so with no `language` it follows the query's script.
    language, region = locale_of(query.language or "auto", query.terms)
    return {
        "query": with_operators(query, max_chars=499),
        "region": f"{region or language}-{language}".lower() if language else "us-en",
        "safesearch": {0: "off", 1: "moderate", 2: "on", None: "moderate"}[query.safe_search],
        "timelimit": query.time_range and query.time_range[0],
    }


async def search(query: Query, connection: Connection) -> Reply:
    installed = await in_thread(_installed_engines)
    names = [name for name in (_STRICT_ENGINES if query.safe_search == 2 else ENGINES) if name in installed]
    proxies = {
        name: proxy_for(httpx2.URL(installed[name].search_url), connection.settings.proxy) for name in names
    }
    calls = [in_thread(partial(_ask, installed[name], proxies[name], query, connection)) for name in names]
    outcomes = []
    try:
        for call in asyncio.as_completed(calls):
            if outcome := await call:
                return Reply(outcome)
            outcomes.append(outcome)
    finally:
        for call in calls:
            call.cancel()
    tried = ", ".join(names) or "its engines"
    if set(outcomes) == {None}:
        via = next((f" through the proxy {shown(proxy)}" for proxy in proxies.values() if proxy), "")
        raise Unreachable(f"could not reach {tried}{via}", "Check your network, `proxy` and `caFile`.")
    raise Unavailable(f"got nothing from {tried}, which may mean that it is blocked", TRY_LATER)


def _installed_engines() -> dict[str, Any]:
    try:
        from ddgs.engines import ENGINES as by_category
    except ImportError:
        raise Unavailable("could not be loaded", "Reinstall dsh-sounder, or set `backend`.") from None
    return by_category["text"]


def _ask(
    engine_class: type, proxy: str | None, query: Query, connection: Connection
) -> tuple[Hit, ...] | None:
    """None when there was no reply at all. The library's messages are dropped: they may quote the proxy."""
    from ddgs.exceptions import DDGSException

    # Its own result class strips `<int>` from text, and unquotes links until they lose their parameters.
    verbatim = type(engine_class.__name__, (engine_class,), {"result_type": SimpleNamespace})
    try:
        engine = verbatim(
            proxy and proxy.replace("socks5://", "socks5h://"),  # local DNS may be what is blocked
            min(math.ceil(connection.timeout), _MAX_SECONDS),
            verify=connection.settings.ca_file or True,
        )
        if not proxy:
            engine.http_client.client.proxy = None  # or it would find the environment's for itself
        results = engine.search(**request(query)) or ()
    except DDGSException:
        return None
    except Exception:  # a scraper that meets a page it does not know
        return ()
    links = (result.href if "://" in result.href else unquote(result.href) for result in results)
    hits = (Hit(url, result.title, result.body) for url, result in zip(links, results, strict=True))
    return tuple(hit for hit in hits if hit.url.startswith(("http://", "https://")))


BACKEND = Backend("ddgs (DuckDuckGo, Yahoo, Startpage)", "https://html.duckduckgo.com/html/", search)
