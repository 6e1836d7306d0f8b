"""From a tool call's queries to each one's ranked pages: plan ∥ retrieve -> rank."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dsh_sounder.concurrency import Tasks
from dsh_sounder.debug import debug
from dsh_sounder.errors import BackendError, PlanningError, QueryError, SearchError, SounderError
from dsh_sounder.host import Host
from dsh_sounder.inquiry import Call, Inquiry
from dsh_sounder.models import Hit, Query
from dsh_sounder.planning.planner import Plan, session_model
from dsh_sounder.ranking.fusion import fuse
from dsh_sounder.retrieval.cache import Cache, size_of
from dsh_sounder.retrieval.retriever import Retriever
from dsh_sounder.retrieval.state import State
from dsh_sounder.settings import Settings
from dsh_sounder.settings.credentials import first_credential

if TYPE_CHECKING:
    from dsh_sounder.ranking.rerank import Reranker


@dataclass(frozen=True, slots=True)
class Finding:
    hits: Sequence[Hit] = ()
    answers: Sequence[str] = ()
    notes: Sequence[str] = ()
    tips: Sequence[str] = ()
    expires: float = 0
    failure: SounderError | None = None

    @property
    def empty(self) -> bool:
        return not self.hits and not self.answers

    @property
    def size(self) -> int:
        return size_of(self.hits, self.answers)


class Finder:
    def __init__(self, settings: Settings, host: Host) -> None:
        self._settings = settings
        self._state = State()
        self._tasks = Tasks()
        self._retriever = Retriever(settings, host, self._state)
        self._cache: Cache[Finding] = (
            Cache()
        )  # above the retriever's own, so that a repeat is not planned again
        self._reranker: Reranker | None = None
        if settings.rerank:
            from dsh_sounder.ranking import rerank

            self._reranker = rerank.Reranker(settings)

    async def find(self, queries: Sequence[Query | QueryError], host: Host, seconds: float) -> list[Finding]:
        now = asyncio.get_running_loop().time
        started, access = now(), await self._retriever.unlock(host)
        model = session_model(host)
        route = None if model is None or isinstance(model, PlanningError) else model.route
        known = {
            it: Finding(failure=it) if isinstance(it, QueryError) else self._cache.get((it, access, route))
            for it in queries
        }
        if new := [it for it, found in known.items() if found is None and isinstance(it, Query)]:
            await self._state.refresh()
            model = model if self._retriever.can_search(access) else None
            plan = Plan([query.terms for query in new], model, self._settings, self._state, self._tasks)
            call = Call(
                self._settings, host, self._retriever, access, plan, self._tasks, started, started + seconds
            )
            for query, finding in zip(new, await self._inquire(new, call), strict=True):
                known[query] = finding
                self._cache.put((query, access, route), finding)
        debug("find: %d of %d queries new, %.0f ms", len(new), len(queries), (now() - started) * 1e3)
        return _unless_all_failed([known[it] or Finding() for it in queries])

    async def aclose(self) -> None:
        for part in (self._tasks, self._retriever, self._reranker, self._state):
            if part:
                await part.aclose()

    async def _inquire(self, queries: Sequence[Query], call: Call) -> list[Finding]:
        inquiries = [Inquiry(call, index, query) for index, query in enumerate(queries)]
        try:
            for index in call.plan.begin():
                inquiries[index].follow_plan()
            findings = await asyncio.gather(*(self._rank(inquiry, call.host) for inquiry in inquiries))
        finally:
            for inquiry in inquiries:
                inquiry.cancel()
        call.plan.conclude()
        return findings

    async def _rank(self, inquiry: Inquiry, host: Host) -> Finding:
        try:
            found = await inquiry.result()
        except SearchError as failure:
            return Finding(failure=failure)
        started = time.perf_counter()
        hits, notes, expires = fuse(found.listings, self._settings.engine_weights), found.notes, found.expires
        if self._reranker and self._settings.rerank:
            key = await first_credential(host, self._settings.rerank.api_key_env)
            try:
                hits = await self._reranker.rerank(inquiry.query, hits, key)
            except BackendError as error:
                notes, expires = (*notes, f"Not reranked. {error}"), 0
        elapsed = (time.perf_counter() - started) * 1e3
        debug(
            "rank %r: %d lists, %d pages, %.1f ms",
            inquiry.query.text,
            len(found.listings),
            len(hits),
            elapsed,
        )
        return Finding(hits, found.answers, notes, found.tips, expires)


def _unless_all_failed(findings: list[Finding]) -> list[Finding]:
    """With nothing to show, one failed sibling fails the call: it must not pass for "nothing found"."""
    failures = {str(it.failure): it.failure for it in findings if it.failure}
    if failures and all(it.empty for it in findings):
        raise SearchError("\n".join(failures)) if len(failures) > 1 else failures.popitem()[1]
    return findings
