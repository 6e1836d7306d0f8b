"""The pipeline: parse -> plan ∥ retrieve -> rank -> passages -> present."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from dsh_sounder.debug import debug_logging
from dsh_sounder.errors import QueryError
from dsh_sounder.finding import Finder
from dsh_sounder.host import Host, LocalHost
from dsh_sounder.models import Hit, Query, SearchResult
from dsh_sounder.present import Layout
from dsh_sounder.query.parse import parse
from dsh_sounder.ranking.slots import share_slots
from dsh_sounder.settings import Settings

if TYPE_CHECKING:
    from dsh_sounder.passages.reader import PageReader

MOST_RESULTS = 20
DEADLINE_SECONDS = 52.0  # with reranking and passages, still inside DSH's 60 s


class Sounder:
    """Keeps connections, the cache and what it has learned between searches. Use it in one event loop."""

    def __init__(self, settings: Settings | None = None, host: Host | None = None) -> None:
        self.settings = settings or Settings()
        self._host = host or LocalHost()
        self._finder = Finder(self.settings, self._host)
        self._tips_given: set[str] = set()
        self._pages: PageReader | None = None
        if self.settings.passages:
            from dsh_sounder.passages import reader

            self._pages = reader.PageReader(self.settings)

    async def search(
        self, query: str, *, max_results: int | None = None, host: Host | None = None
    ) -> SearchResult:
        """No sources and no error is a true "nothing found"; every failure raises a SounderError."""
        return (await self.search_many([query], max_results=max_results, host=host))[0]

    async def search_many(
        self,
        queries: Sequence[str],
        *,
        max_results: int | None = None,
        host: Host | None = None,
        seconds: float = DEADLINE_SECONDS,
    ) -> list[SearchResult]:
        """The sibling queries of one tool call: they share one model call, `max_results` and `maxChars`.

        A query that fails says so in its `content`, unless nothing at all was found: then it raises.
        """
        if max_results is not None and max_results < 1:
            raise QueryError("`max_results` must be 1 or more.")
        each = min(self.settings.max_results, MOST_RESULTS, max_results or MOST_RESULTS)
        with debug_logging(self.settings.debug):
            parsed = [
                replace(it, count=max(each, 10)) if isinstance(it, Query) else it
                for it in parse(queries, self.settings, {})
            ]
            if self._pages:
                self._pages.warm()
            findings = await self._finder.find(parsed, host or self._host, seconds)
            picks = share_slots(
                [finding.hits for finding in findings], each, max_results or each * len(findings)
            )
            layout = Layout(findings, picks, self._tips_given, self.settings.max_chars)
            return layout.results(await self._snippets(parsed, picks, layout.snippet_budget))

    async def aclose(self) -> None:
        await self._finder.aclose()
        if self._pages:
            await self._pages.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _snippets(
        self, queries: Sequence[Query | QueryError], picks: Sequence[Sequence[Hit]], budget: int
    ) -> dict[str, str]:
        """By page: its passages where it was read, else the engine's snippet."""
        if not self._pages:
            return {hit.page: hit.snippet for hits in picks for hit in hits}
        best_first = [
            (query, hits[rank])
            for rank in range(MOST_RESULTS)
            for query, hits in zip(queries, picks, strict=True)
            if isinstance(query, Query) and rank < len(hits)
        ]
        return {hit.page: hit.snippet for hit in await self._pages.enrich(best_first, budget)}
