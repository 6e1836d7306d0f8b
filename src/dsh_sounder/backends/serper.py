"""Serper, which relays Google: https://serper.dev"""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from dsh_sounder.backends.base import Backend
from dsh_sounder.backends.connection import Connection
from dsh_sounder.backends.http_errors import Refusal
from dsh_sounder.backends.json_api import Json, as_object, call, hits_at, readable
from dsh_sounder.backends.query_limits import locale_of, with_operators
from dsh_sounder.errors import BackendError, OutOfCredit
from dsh_sounder.models import Hit, Query, Reply
from dsh_sounder.text.cleaning import as_text

_HOURS = {"min": 0, "分": 0, "hour": 1, "小": 1, "day": 24, "天": 24, "week": 168, "周": 168, "週": 168}
_AGO = re.compile(rf"(\d{{1,3}}) ?({'|'.join(_HOURS)})\w{{0,4}}(?: ago|前)")


def request(query: Query) -> Json:
    locale = locale_of(query.language, query.terms)
    return {
        "q": with_operators(query, max_chars=2048),
        "num": min(query.count, 10),  # more costs a second credit
        "hl": locale.google_code,
        "gl": locale.region.lower(),
        "tbs": query.time_range and f"qdr:{query.time_range[0]}",
        "safe": {0: "off", 1: None, 2: "active", None: None}[query.safe_search],
    }


def read(reply: Json) -> Reply:
    box, panel = as_object(reply.get("answerBox")), as_object(reply.get("knowledgeGraph"))
    summary = {**panel, "link": panel.get("descriptionLink"), "snippet": panel.get("description")}
    organic = hits_at(reply, "organic", _hit, envelope="searchParameters")
    answer = as_text(box.get("answer"))
    return Reply(readable([box], _hit) + organic + readable([summary], _hit), (answer,) if answer else ())


def _hit(item: Json) -> Hit:
    link, title, snippet, date = (as_text(item.get(name)) for name in ("link", "title", "snippet", "date"))
    return Hit(link, title, snippet, _displayed_date(date))


def _displayed_date(text: str) -> str | None:
    """Google's English and Chinese forms. A general date parser would take longer to load than the search."""
    if ago := _AGO.fullmatch(text):
        return (datetime.now(UTC) - timedelta(hours=int(ago[1]) * _HOURS[ago[2]])).date().isoformat()
    for form in ("%b %d, %Y", "%d %b %Y", "%Y年%m月%d日", "%Y-%m-%d"):
        with suppress(ValueError):
            return datetime.strptime(text, form).date().isoformat()
    return None


def classify(refusal: Refusal) -> type[BackendError] | None:
    return OutOfCredit if "not enough credits" in refusal.detail.lower() else None


async def search(query: Query, connection: Connection) -> Reply:
    return read(await call(connection, "POST", {"X-API-KEY": connection.key}, request(query), classify))


BACKEND = Backend("Serper", "https://google.serper.dev/search", search, "SERPER_API_KEY", paid=True)
