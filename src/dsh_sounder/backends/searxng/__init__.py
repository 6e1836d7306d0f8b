"""SearXNG, through its JSON API or, where that is switched off, its results page."""

import time
from functools import partial

import httpx2

from dsh_sounder.backends.base import Backend
from dsh_sounder.backends.connection import Connection
from dsh_sounder.backends.searxng import failures, syntax
from dsh_sounder.backends.searxng.engines import Instance, selection
from dsh_sounder.backends.searxng.reply import Page, read_html, read_json, timed_engines
from dsh_sounder.errors import Unavailable
from dsh_sounder.models import Query, Reply
from dsh_sounder.net.http import Response
from dsh_sounder.settings import BackendSettings

# These pass the limiter's header checks. A real Accept-Language would also pick the search language.
HEADERS = {"Accept": "application/json, text/html;q=0.9", "Accept-Language": "*"}
LONGEST_GET_BYTES = 1000  # three times that once percent-encoded; servers refuse lines from 4 kB
JSON_RECHECK_SECONDS = 300

JSON_OFF_TIP = (
    "This SearXNG instance has JSON switched off, so its results page was read instead. "
    "To switch JSON on, add `json` to `search.formats` in its settings.yml."
)
_SCRIPT_REGIONS = {"zh-Hans": "zh-CN", "zh-Hant": "zh-TW"}


def locate(address: httpx2.URL, settings: BackendSettings) -> httpx2.URL:
    """People paste the home page, the search page or a browser's search template."""
    prefix = address.path.rstrip("/").removesuffix(settings.api_path).removesuffix("/search")
    own = [(name, value) for name, value in address.params.multi_items() if name not in ("q", "format")]
    return address.copy_with(path=prefix + settings.api_path, params=tuple(own), fragment=None)


async def search(query: Query, connection: Connection) -> Reply:
    instance = Instance.recall(connection.memory)
    left_out = instance.dead()
    asked = _parameters(query)
    if due := instance.take_due():
        instance.keep(connection.memory)
        connection.later(partial(_ask, {"q": asked["q"], "engines": ",".join(due)}, retry=True))

    page = await _ask(asked | selection(connection.settings, left_out), connection)
    if page.empty and page.skipped_search and (quoted := syntax.past_answerers(asked["q"])) != asked["q"]:
        asked["q"] = quoted
        page = await _ask(asked | selection(connection.settings, left_out), connection)
    if page.empty and left_out:  # "nothing found" needs the word of every engine
        left_out = {}
        page = await _ask(asked | selection(connection.settings, left_out), connection)
    notes = []
    if page.empty and query.time_range and not page.failed and not page.timed:
        del asked["time_range"]
        page = await _ask(asked | selection(connection.settings, left_out), connection)
        notes.append("No engine gave results for the time range, so it was searched again without it.")

    if page.empty:
        await _refuse_false_nothing(page, instance, connection)
    elif failed := left_out | page.failed:
        notes.append(f"Partial results, as some engines are failing: {failures.listed(failed)}.")
    tips = (JSON_OFF_TIP,) if _json_is_off(connection) else ()
    return Reply(tuple(page.hits), tuple(page.answers), tuple(notes), tips)


async def _refuse_false_nothing(page: Page, instance: Instance, connection: Connection) -> None:
    if page.failed:
        raise failures.engines_failed(page.failed)
    if page.garbled:
        raise Unavailable(
            "sent a reply in which no result could be read",
            "Read the instance's log, and switch JSON on if it is off.",
        )
    if page.skipped_search:
        raise Unavailable("answered with a built-in tool instead of searching", "Reword the query.")
    # Old versions do not report suspended engines, but the timings show that none ran.
    if page.timed == set() and (instance.failing or await _is_searxng_itself(connection)):
        raise failures.no_engine_ran()


async def _is_searxng_itself(connection: Connection) -> bool:
    """A look-alike, or a proxy with timings of its own, times no engine even when they all ran."""
    response = await connection.send("GET", config_url(connection), headers=HEADERS)
    return isinstance((response.json() or {}).get("engines"), list)


def config_url(connection: Connection) -> httpx2.URL:
    return connection.endpoint.copy_with(
        path=connection.endpoint.path.removesuffix(connection.settings.api_path) + "/config"
    )


def _parameters(query: Query) -> dict[str, str]:
    parameters = {"q": syntax.literal(query.text)}
    if query.language:
        code, *subtags = _SCRIPT_REGIONS.get(query.language, query.language).split("-")
        parameters["language"] = "-".join([code, *(tag for tag in subtags if len(tag) == 2)])
    if query.time_range:
        parameters["time_range"] = query.time_range
    if query.safe_search is not None:
        parameters["safesearch"] = str(query.safe_search)
    return parameters


async def _ask(parameters: dict[str, str], connection: Connection, *, retry: bool = False) -> Page:
    asked_at, as_page = time.time(), _json_is_off(connection)
    response = await _send(parameters if as_page else parameters | {"format": "json"}, connection)
    json_refused = response.status == 403 and not as_page
    page = _read(await _send(parameters, connection) if json_refused else response, parameters["q"])
    instance = Instance.recall(connection.memory)  # only now: other searches have learned things meanwhile
    if json_refused:
        instance.html_until = time.time() + JSON_RECHECK_SECONDS
    instance.learn(page, asked_at, retry=retry)
    instance.keep(connection.memory)
    return page


def _json_is_off(connection: Connection) -> bool:
    return Instance.recall(connection.memory).html_until > time.time()


async def _send(parameters: dict[str, str], connection: Connection) -> Response:
    parameters = parameters | {"locale": "en"}  # for the engines' error texts
    if len(parameters["q"].encode()) > LONGEST_GET_BYTES:
        return await connection.send("POST", form=parameters, headers=HEADERS)
    response = await connection.send("GET", params=parameters, headers=HEADERS)
    target = response.location
    moved = target and (target.scheme, target.netloc) == (
        connection.endpoint.scheme,
        connection.endpoint.netloc,
    )
    if (
        target
        and moved
        and target.params.get("q") == parameters["q"]
        and not (connection.headers or connection.secrets)
    ):
        return await connection.send("GET", target, headers=HEADERS)
    return response


def _read(response: Response, query: str) -> Page:
    if response.status != 200:
        raise failures.http_failure(response)
    body = response.json()
    page = read_json(body, query) if body and isinstance(body.get("results"), list) else None
    if page is None and body is None:
        page = read_html(response.text, query)
    if page is None:
        raise failures.unreadable(response)
    page.timed = timed_engines(response.headers.get("server-timing"))
    return page


# The official container serves four requests at a time.
BACKEND = Backend("SearXNG", "http://127.0.0.1:8888", search, in_flight=4, locate=locate)
