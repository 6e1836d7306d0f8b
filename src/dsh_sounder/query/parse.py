"""The first stage: checking what the caller typed."""

from collections.abc import Sequence

from dsh_sounder.errors import QueryError
from dsh_sounder.models import Query
from dsh_sounder.query.filters import parse_query
from dsh_sounder.query.options import Options
from dsh_sounder.settings import Settings
from dsh_sounder.text.cleaning import one_line

LONGEST_QUERY = 10_000
MOST_SIBLINGS = 20


def parse(texts: Sequence[str], settings: Settings, options: Options) -> list[Query | QueryError]:
    """A bad query is returned as its error, so that its siblings are still searched."""
    if isinstance(texts, str) or not 1 <= len(texts) <= MOST_SIBLINGS:
        raise QueryError(f"Give a list of 1 to {MOST_SIBLINGS} queries.")
    return [_read(text, settings) for text in texts]


def _read(text: object, settings: Settings) -> Query | QueryError:
    if not isinstance(text, str):
        return QueryError("The query must be text.")
    if len(text) > LONGEST_QUERY:
        return QueryError(
            f"The query has {len(text):,} characters, and the limit is {LONGEST_QUERY:,}. Shorten it."
        )
    line = one_line(text)
    if not line.strip(" \u200b\u200c\u200d\u2060"):
        return QueryError("The query is empty. Give some words to search for.")
    try:
        return parse_query(line, settings)
    except QueryError as error:
        return error
