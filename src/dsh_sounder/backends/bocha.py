"""Bocha (博查): https://open.bochaai.com. It has no language or safe search option."""

from dsh_sounder.backends.base import Backend
from dsh_sounder.backends.connection import Connection
from dsh_sounder.backends.http_errors import Refusal
from dsh_sounder.backends.json_api import Json, call, hits_at, joined
from dsh_sounder.backends.query_limits import with_site_lists
from dsh_sounder.errors import BackendError, OutOfCredit
from dsh_sounder.models import Hit, Query, Reply
from dsh_sounder.text.cleaning import as_text, iso_date


def request(query: Query) -> Json:
    scoped = with_site_lists(query, max_chars=2000, max_sites=100)
    return {
        "query": scoped.text,
        "count": min(query.count, 50),
        "summary": True,
        "include": "|".join(scoped.sites),
        "exclude": "|".join(scoped.excluded_sites),
        "freshness": query.time_range and f"one{query.time_range.title()}",
    }


def read(reply: Json) -> Reply:
    return Reply(hits_at(reply, "data.webPages.value", _hit, envelope="code"))


def _hit(item: Json) -> Hit:
    # Despite its name and its Z, this is the time of publication, in Beijing time.
    crawled = as_text(item.get("dateLastCrawled")).replace("Z", "+08:00")
    return Hit(
        as_text(item.get("url")),
        as_text(item.get("name")),
        joined([item.get("snippet"), item.get("summary")]),
        iso_date(item.get("datePublished")) or iso_date(crawled),
    )


def classify(refusal: Refusal) -> type[BackendError] | None:
    return OutOfCredit if refusal.status == 403 else None


async def search(query: Query, connection: Connection) -> Reply:
    return read(
        await call(
            connection, "POST", {"Authorization": f"Bearer {connection.key}"}, request(query), classify
        )
    )


BACKEND = Backend("Bocha", "https://api.bochaai.com/v1/web-search", search, "BOCHA_API_KEY", paid=True)
