"""Bing's RSS output: the keyless source that mainland China can reach. It is not a promised API."""

from xml.etree import ElementTree

from dsh_sounder.backends.base import Backend
from dsh_sounder.backends.connection import Connection
from dsh_sounder.backends.http_errors import TRY_LATER, check
from dsh_sounder.backends.query_limits import locale_of, with_operators
from dsh_sounder.errors import Unavailable
from dsh_sounder.models import Hit, Query, Reply
from dsh_sounder.text.cleaning import one_line

# Each redirects to the other, depending on where the caller is.
_HOSTS = ("cn.bing.com", "www.bing.com")
_UNFILTERED = "Bing's feed cannot filter by date, so these results may be older than `timeRange`."


def request(query: Query) -> dict[str, str]:
    locale = locale_of(query.language, query.terms)
    params = {
        "format": "rss",
        "q": with_operators(query, max_chars=400),
        "mkt": "-".join(locale) if locale.region else "",
        "setlang": locale.google_code,
        "adlt": {0: "off", 1: "moderate", 2: "strict", None: ""}[query.safe_search],
    }
    return {name: value for name, value in params.items() if value}


def read(feed: str) -> tuple[Hit, ...]:
    """`pubDate` is left out: it is the day of Bing's last visit, and would make every page look new."""
    hits = (
        Hit(url, item.findtext("title", ""), item.findtext("description", ""))
        for item in _channel(feed).iterfind("item")
        if (url := item.findtext("link", "").strip())
    )
    if found := tuple(hits):
        return found
    raise Unavailable("sent an empty feed, which may also mean that it blocks this network", TRY_LATER)


def _channel(feed: str) -> ElementTree.Element:
    text = one_line(feed)  # one control character in a snippet would spoil the whole document
    try:
        # A feed declares no entities, and expanding them is how XML exhausts memory.
        channel = None if "<!ENTITY" in text else ElementTree.fromstring(text).find("channel")
    except ElementTree.ParseError:
        channel = None
    if channel is None:
        raise Unavailable("sent something other than a feed, perhaps a CAPTCHA page", TRY_LATER)
    return channel


async def search(query: Query, connection: Connection) -> Reply:
    known = connection.memory.get("host")
    url = connection.endpoint.copy_with(host=known) if known in _HOSTS else connection.endpoint
    response = await connection.send("GET", url, params=request(query))
    if (target := response.location) and target.host in _HOSTS and target.host != url.host:
        # Only the host is taken, since the redirect may lose the path or `format`.
        connection.memory["host"] = target.host
        response = await connection.send("GET", url.copy_with(host=target.host), params=request(query))
    check(response, None, lambda _: None, paid=False)
    return Reply(read(response.text), notes=(_UNFILTERED,) if query.time_range else ())


BACKEND = Backend("Bing", f"https://{_HOSTS[0]}/search", search)
