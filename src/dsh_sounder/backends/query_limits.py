"""Fitting a query to what a service accepts. Sites and file types are enforced on the results as well."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from dsh_sounder.backends.dates import Period, period_of
from dsh_sounder.messages import Message, say
from dsh_sounder.models import Query
from dsh_sounder.text.cleaning import cut_at_word

_MAX_SITE_OPERATORS = 10


@dataclass(frozen=True)
class Syntax:
    """What a service's query may hold, and which sites it takes in fields of their own."""

    operators: bool = False  # it reads `site:`, `-site:` and `filetype:` in the text
    brackets: bool = True  # around several sites
    more_operators: Callable[[Query], list[str]] | None = None  # in place of `filetype:`
    max_words: int = 1000
    length: Callable[[str], int] = len
    max_sites: int = 0
    max_excluded: int = 0


@dataclass(frozen=True)
class Fitted:
    """A query within one service's limits."""

    query: Query
    text: str  # with an operator for each option that has no field of its own
    count: int
    sites: list[str]
    excluded_sites: list[str]
    period: Period
    notes: tuple[Message, ...]


def fit(query: Query, syntax: Syntax, max_query: int | None, max_results: int | None) -> Fitted:
    """A query that is too long loses words before it loses its operators, and says so."""
    limit = max_query or 2000
    # Domain filters refuse a bare suffix such as `gov`. Part of the list would hide the other sites.
    in_field = len(query.sites) <= syntax.max_sites and all("." in site for site in query.sites)
    scopes = () if in_field else query.scopes or query.sites
    either = " OR ".join(f"site:{scope}" for scope in scopes if len(scopes) <= _MAX_SITE_OPERATORS)
    extras = _extras(query, syntax)

    def fits(text: str, share: int = 1) -> bool:
        return syntax.length(text) <= limit // share and len(text.split()) <= syntax.max_words // share

    # To a service that reads no operators, `site:` is still a hint, but `-site:` would attract that site.
    whole = _spaced(query.text if syntax.operators else _spaced(query.terms, either), *extras)
    text = whole if syntax.brackets else re.sub(r"\((site:[^()]*)\)", r"\1", whole)
    notes: tuple[Message, ...] = ()
    if not fits(text):
        tail = _spaced(either if fits(_spaced(either, *extras), share=2) else "", *extras)
        words = " ".join(query.terms.split()[: syntax.max_words - len(tail.split())])
        words = _cut(words, limit - len(tail) - bool(tail), syntax.length)
        text = _spaced(words, tail)
        if words.split() != query.terms.split():
            notes = (say("services.shortened", ending=words[-24:].strip()),)
    excluded = [site for site in query.excluded_sites if "." in site][: syntax.max_excluded]
    count = min(query.count, max_results or query.count)
    return Fitted(
        query, text, count, list(query.sites) if in_field else [], excluded, period_of(query), notes
    )


def _extras(query: Query, syntax: Syntax) -> list[str]:
    """A file type that cannot be an operator is sent as a word, which makes such files likelier."""
    more = syntax.more_operators(query) if syntax.more_operators else []
    if not query.filetype:
        return more
    return (
        [f"filetype:{query.filetype}"]
        if syntax.operators and not syntax.more_operators
        else [query.filetype, *more]
    )


def _cut(words: str, limit: int, length: Callable[[str], int]) -> str:
    most = min(len(words), max(limit, 1))
    while most > 1 and length(words[:most]) > limit:
        most -= 1
    return cut_at_word(words, most)


def _spaced(*parts: str) -> str:
    return " ".join(filter(None, parts))
