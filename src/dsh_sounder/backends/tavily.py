"""Tavily: https://docs.tavily.com/documentation/api-reference/endpoint/search"""

from dsh_sounder.backends.base import Backend
from dsh_sounder.backends.connection import Connection
from dsh_sounder.backends.http_errors import Refusal
from dsh_sounder.backends.json_api import Json, call, hits_at
from dsh_sounder.backends.query_limits import locale_of, with_site_lists
from dsh_sounder.errors import BackendError, BadRequest, OutOfCredit
from dsh_sounder.models import Hit, Query, Reply
from dsh_sounder.text.cleaning import as_text, iso_date


def request(query: Query) -> Json:
    scoped = with_site_lists(query, max_chars=400, max_sites=300)
    return {
        "query": scoped.text,
        "max_results": min(query.count, 20),
        "search_depth": "basic",  # one credit
        "include_published_date": True,
        "include_domains": scoped.sites,
        "exclude_domains": scoped.excluded_sites,
        "language": locale_of(query.language, query.terms).google_code,
        "time_range": query.time_range,
        "safe_search": True if query.safe_search else None,
    }


def read(reply: Json) -> Reply:
    answer = as_text(reply.get("answer"))
    return Reply(hits_at(reply, "results", _hit, envelope="query"), (answer,) if answer else ())


def _hit(item: Json) -> Hit:
    url, title, content = (as_text(item.get(name)) for name in ("url", "title", "content"))
    return Hit(url, title, content, iso_date(item.get("published_date")))


def classify(refusal: Refusal) -> type[BackendError] | None:
    if refusal.status in (432, 433):
        return OutOfCredit
    # Some plans lack this option, and the key is good all the same.
    return BadRequest if "safe_search" in refusal.detail else None


async def search(query: Query, connection: Connection) -> Reply:
    return read(
        await call(
            connection, "POST", {"Authorization": f"Bearer {connection.key}"}, request(query), classify
        )
    )


BACKEND = Backend("Tavily", "https://api.tavily.com/search", search, "TAVILY_API_KEY", paid=True)
