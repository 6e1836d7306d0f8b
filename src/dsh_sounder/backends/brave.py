"""Brave's Web Search API: https://api-dashboard.search.brave.com/documentation"""

from dsh_sounder.backends.base import Backend
from dsh_sounder.backends.connection import Connection
from dsh_sounder.backends.http_errors import Refusal
from dsh_sounder.backends.json_api import Json, as_list, as_object, call, hits_at, joined, readable
from dsh_sounder.backends.query_limits import Locale, locale_of, with_operators
from dsh_sounder.errors import BackendError, BadKey, OutOfCredit
from dsh_sounder.models import Hit, Query, Reply
from dsh_sounder.text.cleaning import as_text, iso_date, without_highlights

# Both are closed lists: any other value fails the whole search.
_LANGUAGES = (
    "ar bg bn ca cs da de en en-gb es et eu fi fr gl gu he hi hr hu is it jp kn ko lt lv ml mr ms nb nl pa "
    "pl pt-br pt-pt ro ru sk sl sr sv ta te th tr uk vi zh-hans zh-hant"
)
_COUNTRIES = (
    "AR AT AU BE BR CA CH CL CN DE DK ES FI FR GB HK ID IN IT JP KR MX MY NL NO NZ PH PL PT RU SA SE TR TW "
    "US ZA"
)
_ERROR_CODES = {
    "SUBSCRIPTION_TOKEN_INVALID": BadKey,
    "SUBSCRIPTION_NOT_FOUND": BadKey,
    "QUOTA_LIMITED": OutOfCredit,
    "USAGE_LIMIT_EXCEEDED": OutOfCredit,
}


def request(query: Query) -> Json:
    locale = locale_of(query.language, query.terms)
    return {
        "q": with_operators(query, max_chars=400, max_words=50),
        "count": min(query.count, 20),
        "text_decorations": "false",
        "extra_snippets": "true",
        "search_lang": _search_language(locale),
        "country": locale.region if locale.region in _COUNTRIES.split() else None,
        "freshness": query.time_range and f"p{query.time_range[0]}",
        "safesearch": {0: "off", 1: "moderate", 2: "strict", None: None}[query.safe_search],
    }


def _search_language(locale: Locale) -> str | None:
    spelled = {"zh": "zh-hant" if locale.traditional else "zh-hans", "ja": "jp", "no": "nb", "pt": "pt-br"}
    choices = "-".join(locale).lower(), spelled.get(locale.language, locale.language)
    return next((choice for choice in choices if choice in _LANGUAGES.split()), None)


def read(reply: Json) -> Reply:
    hits = hits_at(reply, "web.results", _hit, envelope="query" if "query" in reply else "type")
    for section in ("infobox", "news", "discussions"):
        hits += readable(as_object(reply.get(section)).get("results"), _hit)
    return Reply(hits)


def _hit(item: Json) -> Hit:
    # These two are HTML, while the further excerpts are plain text.
    title, description = (without_highlights(as_text(item.get(name))) for name in ("title", "description"))
    snippet = joined([description, item.get("long_desc"), *as_list(item.get("extra_snippets"))])
    return Hit(as_text(item.get("url")), title, snippet, iso_date(item.get("page_age")))


def classify(refusal: Refusal) -> type[BackendError] | None:
    """A 422 is a bad key or a bad parameter, and a 429 lasts a second or a month: only the code tells."""
    return _ERROR_CODES.get(refusal.code)


async def search(query: Query, connection: Connection) -> Reply:
    return read(
        await call(connection, "GET", {"X-Subscription-Token": connection.key}, request(query), classify)
    )


BACKEND = Backend(
    "Brave", "https://api.search.brave.com/res/v1/web/search", search, "BRAVE_API_KEY", paid=True
)
