"""Exa: https://exa.ai/docs/reference/search. It has no language option."""

from datetime import UTC, datetime, timedelta

from dsh_sounder.backends.base import Backend
from dsh_sounder.backends.connection import Connection
from dsh_sounder.backends.json_api import Json, as_list, call, hits_at, joined
from dsh_sounder.backends.query_limits import with_site_lists
from dsh_sounder.models import Hit, Query, Reply
from dsh_sounder.text.cleaning import as_text, iso_date

_DAYS = {"day": 1, "week": 7, "month": 31, "year": 365}


def request(query: Query) -> Json:
    scoped = with_site_lists(query, max_chars=2000, max_sites=300)
    since = datetime.now(UTC) - timedelta(_DAYS[query.time_range]) if query.time_range else None
    return {
        "query": scoped.text,
        "type": "auto",
        "numResults": min(query.count, 10),  # each further result is billed
        "contents": {"highlights": True},
        "includeDomains": scoped.sites,
        "excludeDomains": None if scoped.sites else scoped.excluded_sites,  # it takes one list or the other
        "startPublishedDate": since and since.strftime("%Y-%m-%dT%H:%M:%S.000Z"),
        "moderation": True if query.safe_search else None,
    }


def read(reply: Json) -> Reply:
    return Reply(hits_at(reply, "results", _hit, envelope="requestId"))


def _hit(item: Json) -> Hit:
    snippet = joined(as_list(item.get("highlights")))
    return Hit(
        as_text(item.get("url")), as_text(item.get("title")), snippet, iso_date(item.get("publishedDate"))
    )


async def search(query: Query, connection: Connection) -> Reply:
    return read(await call(connection, "POST", {"x-api-key": connection.key}, request(query)))


BACKEND = Backend("Exa", "https://api.exa.ai/search", search, "EXA_API_KEY", paid=True)
