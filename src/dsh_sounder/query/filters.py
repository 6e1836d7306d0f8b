"""`site:` operators and the domain and time settings, combined, and enforced whatever a backend does."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from dsh_sounder.errors import QueryError
from dsh_sounder.models import Hit, Query
from dsh_sounder.query.operators import read_operators
from dsh_sounder.settings import Settings
from dsh_sounder.text.urls import citable, decoded, key_of_citable

# Engines limit a query's length, so longer lists from the settings are only enforced on the results.
_MAX_SITE_OPERATORS = 10
_MAX_EXCLUDING_OPERATORS = 5
_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}


class _Area:
    """Domains with their subdomains, each whole or below a path."""

    def __init__(self, scopes: Iterable[str]) -> None:
        self.folders: dict[str, list[str]] = {}
        for scope in scopes:
            domain, _, folder = scope.partition("/")
            self.folders.setdefault(domain, []).append(decoded(folder).lower())

    def __contains__(self, scope: str) -> bool:
        host, _, path = scope.partition("/")
        while host:
            for folder in self.folders.get(host, ()):
                whole = decoded(path).lower()
                if not folder or (whole.startswith(folder) and not whole[len(folder) :][:1].isalnum()):
                    return True
            host = host.partition(".")[2]
        return False


def parse_query(text: str, settings: Settings) -> Query:
    terms, typed, typed_out = read_operators(text)
    scopes = _narrowed(typed, settings.allow_domains)
    if typed and not scopes:
        raise QueryError(
            f"site:{typed[0]} is outside `allowDomains` ({', '.join(settings.allow_domains[:10])}). "
            "Search without that site:, or change the setting."
        )
    excluded = tuple(dict.fromkeys((*typed_out, *settings.block_domains)))
    outside = _Area(excluded)
    possible = tuple(scope for scope in scopes if scope not in outside)
    if scopes and not possible:
        cause = "`blockDomains`" if scopes[0] in _Area(settings.block_domains) else "the query's -site:"
        raise QueryError(
            f"{scopes[0]} is the place to search, but {cause} excludes it. Remove one of the two."
        )
    if typed_out and not (terms or typed):
        raise QueryError("The query holds only -site: filters. Add the words to search for.")
    query = Query(
        text,
        terms or " ".join(typed) or text,
        sites=tuple(dict.fromkeys(scope.partition("/")[0] for scope in possible)),
        excluded_sites=tuple(scope for scope in excluded if "/" not in scope),
        scopes=possible,
        excluded_scopes=tuple(scope for scope in excluded if "/" in scope),
        language=settings.language,
        time_range=settings.time_range,
        safe_search=settings.safe_search,
    )
    spelled = _with_operators(terms, query)
    return query if _pieces(spelled) == _pieces(text) else replace(query, text=spelled)


def rewritten(query: Query, text: str) -> Query:
    """A model's rewrite under the original's filters, whichever it dropped or added."""
    terms = read_operators(text)[0]
    return replace(query, text=_with_operators(terms, query), terms=terms) if terms else query


def admit(hits: Iterable[Hit], query: Query) -> tuple[Hit, ...]:
    """The hits that can be cited and that pass the filters, each with its `page`."""
    wanted = _Area(query.scopes or query.sites)
    unwanted = _Area(query.excluded_sites + query.excluded_scopes)
    oldest = query.time_range and datetime.now(UTC) - timedelta(days=_DAYS[query.time_range])
    admitted = []
    for hit in hits:
        if not (url := citable(hit.url)):
            continue
        if wanted.folders or unwanted.folders:
            place = _place(url)
            if (wanted.folders and place not in wanted) or place in unwanted:
                continue
        if not (oldest and hit.published and _is_before(hit.published, oldest)):
            admitted.append(replace(hit, url=url, page=key_of_citable(url)))
    return tuple(admitted)


def _narrowed(typed: Sequence[str], allowed: Sequence[str]) -> tuple[str, ...]:
    """What lies in both lists, where an empty list allows everything."""
    if not (typed and allowed):
        return (*typed, *allowed)
    both, permitted = [], _Area(allowed)
    for scope in typed:
        host, slash, path = scope.partition("/")
        inner = [domain + slash + path for domain in allowed if f".{domain}".endswith(f".{host}")]
        both += [scope] if scope in permitted else inner
    return tuple(dict.fromkeys(both))


def _with_operators(terms: str, query: Query) -> str:
    wanted = query.scopes or query.sites
    either = " OR ".join(f"site:{scope}" for scope in wanted if len(wanted) <= _MAX_SITE_OPERATORS)
    searched = _Area(query.sites)
    unwanted = [
        f"-site:{scope}"
        for scope in (query.excluded_scopes + query.excluded_sites)
        if not wanted or scope in searched
    ]
    parts = terms, f"({either})" if " " in either else either, *unwanted[:_MAX_EXCLUDING_OPERATORS]
    return " ".join(filter(None, parts))


def _pieces(text: str) -> list[str]:
    return sorted(text.replace("(", " ").replace(")", " ").split())


def _place(url: str) -> str:
    """A citable URL in the form of a scope. With `www.` before it, www.example.com covers example.com too."""
    host, _, path = url.partition("://")[2].partition("#")[0].partition("?")[0].partition("/")
    name = host[1 : host.index("]")] if host.startswith("[") else host.partition(":")[0]
    return f"www.{name}/{path}"


def _is_before(published: str, oldest: datetime) -> bool:
    try:
        moment = datetime.fromisoformat(published)
    except ValueError:
        return False
    # A date with no zone, or no time of day, gets the benefit of the doubt.
    return moment < oldest if moment.tzinfo else moment.replace(tzinfo=UTC) < oldest - timedelta(days=1)
