"""Finding the lists for one query: the original at once, its rewrites as they come, and the fallback."""

import asyncio
from dataclasses import dataclass

from msgspec.structs import replace

from dsh_sounder.concurrency import Tasks
from dsh_sounder.errors import AllBackendsFailed, BadKey, PlanningError, SearchError
from dsh_sounder.host import Host
from dsh_sounder.models import Hit, Listing, Query
from dsh_sounder.planning.planner import Plan
from dsh_sounder.query.filters import admit, rewritten
from dsh_sounder.retrieval.pacing import Priority
from dsh_sounder.retrieval.retriever import Retrieved, Retriever
from dsh_sounder.settings import Settings
from dsh_sounder.settings.credentials import Credentials

PATIENCE_SECONDS = 2.95  # good results reach the caller within 3 s, however slow the model
MODEL_SECONDS = 1.5  # the least that a model gets after a poor result
ENOUGH_HITS = 3


@dataclass(frozen=True, slots=True)
class Call:
    """What the sibling queries of one tool call share."""

    settings: Settings
    host: Host
    retriever: Retriever
    access: tuple[Credentials, ...]
    plan: Plan
    tasks: Tasks
    started: float
    deadline: float


class Inquiry:
    def __init__(self, call: Call, index: int, query: Query) -> None:
        self._call = call
        self._index = index
        self.query = query
        self._now = asyncio.get_running_loop().time
        self._original = self._send(query, Priority.ORIGINAL)
        self._rewrites: list[asyncio.Task[Retrieved]] = []
        self._following: asyncio.Task[None] | None = None
        self._plan_failure: PlanningError | None = None

    def follow_plan(self) -> None:
        self._following = self._call.tasks.start(self._send_rewrites())

    def cancel(self) -> None:
        for task in (self._original, self._following, *self._rewrites):
            if task:
                task.cancel()

    async def result(self) -> Retrieved:
        try:
            try:
                original = await self._await_original()
            except SearchError as failure:
                return await self._without_original(failure)
            return await self._with_rewrites(original)
        finally:
            self.cancel()

    async def _await_original(self) -> Retrieved:
        await self._wait(self._original, self._call.deadline)
        if not self._original.done():
            raise SearchError(
                f"{self._call.retriever.names} gave no answer within the "
                f"{self._call.deadline - self._call.started:.0f} s that a tool call may take. "
                "Check that it is up, and lower `searchTimeoutMs` so that a failure shows sooner."
            )
        return self._original.result()

    async def _with_rewrites(self, original: Retrieved) -> Retrieved:
        call = self._call
        thin = original.count < min(ENOUGH_HITS, call.settings.max_results) and not original.answers
        if enough := original.good and not thin:
            call.plan.satisfied(self._index)
        elif not self._following and call.plan.rescue(self._index):
            self.follow_plan()
        if not self._following:
            return original

        if enough:
            await self._wait(self._following, call.started + PATIENCE_SECONDS)
        elif not original.count:
            await self._wait(self._following, call.deadline)
        else:
            # The model gets no longer than usual, but what it has already sent off is worth waiting for.
            arrived = self._now()
            await self._wait(self._following, max(call.started + PATIENCE_SECONDS, arrived + MODEL_SECONDS))
            for rewrite in tuple(self._rewrites):
                await self._wait(rewrite, arrived + PATIENCE_SECONDS)
        if self._following.done():
            self._following.result()
        more = self._arrived()
        call.plan.report(used=bool(more), late=not self._following.done())
        if failure := self._plan_failure:
            if call.settings.no_route == "error":
                raise failure
            if call.settings.no_route == "official" and not any(
                it.count or it.answers for it in (original, *more)
            ):
                return await self._official(SearchError("Nothing was found, and planning failed."))
        failed = failure or any(task.done() and task.exception() for task in self._rewrites)
        return _combined(original, more, keep=not failed)

    async def _without_original(self, failure: SearchError) -> Retrieved:
        self._call.plan.satisfied(self._index)
        if self._following and self._rewrites:
            await self._wait(self._following, self._call.started + PATIENCE_SECONDS)
        if more := [found for found in self._arrived() if found.count]:
            note = f"Only rewrites of the query were answered. For the query itself: {failure}"
            return _combined(Retrieved((), notes=(note,)), more, keep=False)
        causes = failure.errors if isinstance(failure, AllBackendsFailed) else [failure]
        # A key problem must not be papered over with a bill.
        if self._call.settings.no_route != "official" or all(isinstance(it, BadKey) for it in causes):
            raise failure
        return await self._official(failure)

    async def _official(self, reason: SearchError) -> Retrieved:
        self.cancel()
        provider = self._call.settings.official_provider_id
        if self._now() >= self._call.deadline:
            raise reason
        try:
            async with asyncio.timeout_at(self._call.deadline):
                result = await self._call.host.official_search(provider, self.query.text, self.query.count)
        except (SearchError, TimeoutError) as error:
            raise SearchError(
                f"{reason}\nThe fallback to {provider} failed too: {str(error) or 'timeout'}"
            ) from None
        hits = [Hit(it.url, it.title or "", it.snippet or "", it.published_at) for it in result.sources]
        return Retrieved(
            (Listing(self.query, admit(hits, self.query)),),
            answers=(result.content,) if result.content else (),
            notes=(f"Searched with DSH's official provider ({provider}), which is billed. Reason: {reason}",),
        )

    async def _send_rewrites(self) -> None:
        sent = {self.query}
        try:
            async for text in self._call.plan.rewrites(self._index):
                if (query := rewritten(self.query, text)) not in sent:
                    sent.add(query)
                    self._rewrites.append(self._send(query, Priority.REWRITE))
        except PlanningError as failure:
            self._plan_failure = failure
        if self._rewrites:
            await asyncio.wait(self._rewrites)

    def _send(self, query: Query, priority: Priority) -> asyncio.Task[Retrieved]:
        return self._call.tasks.start(self._call.retriever.retrieve(query, self._call.access, priority))

    def _arrived(self) -> list[Retrieved]:
        return [task.result() for task in self._rewrites if task.done() and not task.exception()]

    async def _wait(self, task: asyncio.Task[object], until: float) -> None:
        if not task.done():
            await asyncio.wait([task], timeout=max(0, min(until, self._call.deadline) - self._now()))


def _combined(original: Retrieved, rewrites: list[Retrieved], *, keep: bool) -> Retrieved:
    """A rewrite adds its lists only: its direct answers reply to another question."""
    listings = [replace(listing, rewrite=True) for found in rewrites for listing in found.listings]
    return Retrieved(
        (*original.listings, *listings),
        original.answers,
        original.notes,
        original.tips,
        expires=original.expires if keep else 0,
    )
