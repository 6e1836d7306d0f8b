"""Asking several backends for one query: hedged failover, or all at once."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from dsh_sounder.concurrency import Tasks
from dsh_sounder.errors import BackendError
from dsh_sounder.models import Hit, Query, Reply
from dsh_sounder.query.filters import admit
from dsh_sounder.query.topic import is_off_topic
from dsh_sounder.retrieval.client import BackendClient, Ticket
from dsh_sounder.retrieval.pacing import Priority
from dsh_sounder.settings.credentials import Credentials

STRAGGLER_SECONDS = 2.0  # the most that a merge waits once it has a good answer
SECOND_OPINION_SECONDS = 4.0  # the most that a poor answer waits for a better one

Candidate = tuple[BackendClient, Credentials]


@dataclass(frozen=True, slots=True)
class Answer:
    backend: BackendClient
    reply: Reply
    hits: tuple[Hit, ...]  # those that pass the filters
    good: bool


@dataclass(eq=False, slots=True)
class _Attempt:
    backend: BackendClient
    access: Credentials
    task: asyncio.Task[Answer] = field(init=False)
    sent_at: float | None = None  # time in our own queue is not the backend's lateness
    late_at: float = float("inf")


class Race:
    def __init__(
        self, query: Query, priority: Priority, candidates: Sequence[Candidate], tasks: Tasks
    ) -> None:
        self.answers: list[Answer] = []
        self.errors: list[BackendError] = []
        self.stragglers: list[BackendClient] = []
        self.spared = False  # a paid backend was not asked, though nothing good had come
        self._query = query
        self._priority = priority
        self._tasks = tasks
        self._waiting = [it for it in candidates if not it[0].resting]
        self._resting = [it for it in candidates if it[0].resting]
        self._running: list[_Attempt] = []
        self._changed = asyncio.Event()
        self._now = asyncio.get_running_loop().time

    @property
    def skipped(self) -> list[BackendClient]:
        return [backend for backend, _ in self._resting]

    async def run(self, *, merge: bool) -> None:
        backends = [backend for backend, _ in self._waiting]
        for backend in backends:
            backend.on_sick.add(self._changed.set)
        if self._waiting:
            for backend, access in self._resting:
                backend.probe_if_due(self._query, access)
        try:
            if merge:
                await self._merge()
            if not self._has_hits:
                await self._failover()
        finally:
            for backend in backends:
                backend.on_sick.discard(self._changed.set)
            for attempt in self._running:
                attempt.task.cancel()

    async def _failover(self) -> None:
        give_up_at = float("inf")
        while not self._has_good_answer and self._now() < give_up_at:
            self._leave_sick_queues()
            if not self._waiting and not self._running and not self._has_hits:
                self._waiting, self._resting = self._resting, []  # better than nothing at all
                if self._waiting and self.answers:
                    give_up_at = self._now() + SECOND_OPINION_SECONDS
            if self.answers and self._priority is Priority.REWRITE:  # a rewrite's miss is not worth a bill
                self.spared |= any(backend.entry.backend.paid for backend, _ in self._waiting)
                self._waiting = [it for it in self._waiting if not it[0].entry.backend.paid]
            hedge = next((it for it in self._waiting if it[0].entry.may_hedge), None)
            hedge_at = max((it.late_at for it in self._running), default=0) if hedge else float("inf")
            if not self._running and not self._waiting:
                break
            if not self._running:
                self._start(self._waiting[0])
            elif hedge and self._now() >= hedge_at:
                self._start(hedge)
            else:
                await self._next_event(min(hedge_at, give_up_at))
            if self._has_hits:
                give_up_at = min(give_up_at, self._now() + SECOND_OPINION_SECONDS)
        if not self._has_good_answer:
            self.stragglers = [attempt.backend for attempt in self._running]
        for attempt in self._let_go():
            if self._now() >= attempt.late_at:
                attempt.backend.overtaken()

    async def _merge(self) -> None:
        for candidate in tuple(self._waiting):
            self._start(candidate)
        latest = give_up_at = float("inf")
        while self._running and self._now() < give_up_at:
            await self._next_event(give_up_at)
            if self._has_hits or self._has_good_answer:
                latest = min(latest, self._now() + STRAGGLER_SECONDS)
                overdue_at = max((it.late_at for it in self._running), default=0)
                give_up_at = min(latest, overdue_at) if self._has_good_answer else latest
        self.stragglers = [attempt.backend for attempt in self._running]
        for attempt in self._let_go():
            attempt.backend.straggled(self._now() - (attempt.sent_at or 0))

    @property
    def _has_hits(self) -> bool:
        return any(answer.hits for answer in self.answers)

    @property
    def _has_good_answer(self) -> bool:
        return any(answer.good for answer in self.answers)

    def _start(self, candidate: Candidate) -> None:
        self._waiting.remove(candidate)
        attempt = _Attempt(*candidate)

        def on_sent() -> None:
            if attempt.sent_at is None:
                attempt.sent_at = self._now()
                attempt.late_at = attempt.sent_at + attempt.backend.health.late_after
                self._changed.set()

        ticket = Ticket(attempt.access, self._priority, not self._waiting, on_sent)
        attempt.task = self._tasks.start(self._ask(attempt.backend, ticket))
        attempt.task.add_done_callback(lambda _: self._changed.set())
        self._running.append(attempt)

    async def _ask(self, backend: BackendClient, ticket: Ticket) -> Answer:
        reply = await backend.search(self._query, ticket)
        hits = admit(reply.hits, self._query)
        return Answer(
            backend, reply, hits, not is_off_topic(self._query, hits) if hits else bool(reply.answers)
        )

    async def _next_event(self, until: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(None if until == float("inf") else until):
                await self._changed.wait()
        self._changed.clear()
        for attempt in [it for it in self._running if it.task.done()]:
            self._running.remove(attempt)
            try:
                self.answers.append(attempt.task.result())
            except BackendError as error:
                self.errors.append(error)

    def _leave_sick_queues(self) -> None:
        """Do not queue for a backend that has fallen sick meanwhile, if a well one is waiting."""
        if any(not backend.resting for backend, _ in self._waiting):
            for attempt in [it for it in self._running if it.sent_at is None and it.backend.resting]:
                attempt.task.cancel()
                self._running.remove(attempt)
                self._resting.append((attempt.backend, attempt.access))

    def _let_go(self) -> list[_Attempt]:
        """A request that was sent runs on: the server works on it anyway, and its end tells us its health."""
        sent = [attempt for attempt in self._running if attempt.sent_at is not None]
        self._running = [attempt for attempt in self._running if attempt.sent_at is None]
        return sent
