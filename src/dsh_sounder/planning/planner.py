"""One model call for a tool call's sibling queries, with each rewrite handed on as it streams in."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from datetime import date

from msgspec import Struct

from dsh_sounder.concurrency import Tasks
from dsh_sounder.debug import debug
from dsh_sounder.errors import PlanningError
from dsh_sounder.host import Finish, Host, Model
from dsh_sounder.planning.trigger import reads_like_a_question
from dsh_sounder.retrieval.state import State
from dsh_sounder.retrieval.usage import Account
from dsh_sounder.settings import Settings
from dsh_sounder.text.cleaning import one_line, shorten

LATE_PLANS_TO_PAUSE = 3
PAUSE_SECONDS = 600


class Punctuality(Struct):
    late_plans: int = 0  # in a row
    paused_until: float = 0


def session_model(host: Host) -> Model | PlanningError | None:
    try:
        return host.model()
    except PlanningError as error:
        return error


class Plan:
    """The planning of one tool call. Queries are known by their index."""

    def __init__(
        self,
        queries: Sequence[str],
        model: Model | PlanningError | None,
        settings: Settings,
        state: State,
        tasks: Tasks,
    ) -> None:
        self._queries = queries
        self._settings = settings
        self._state = state
        self._tasks = tasks
        self._model = model
        self._record = "" if model is None or isinstance(model, PlanningError) else f"route {model.route}"
        self._open = set(range(len(queries)))  # those that may yet turn out to need rewrites
        self._inboxes: dict[int, asyncio.Queue[str | PlanningError | None]] = {}
        self._rewrites_each = settings.max_queries - 1
        self._used = self._late = False

    def begin(self) -> set[int]:
        """Start the call for the queries that are worth it before any result is in, and return them."""
        if not self._allowed():
            return set()
        always = self._settings.session_planning is True
        eager = {index for index in self._open if always or reads_like_a_question(self._queries[index])}
        if eager and not always:
            # Siblings share the result slots and the server. More rewrites would queue, and come late.
            self._rewrites_each = max(1, self._rewrites_each // len(eager))
        if eager:
            self._start(eager)
        return eager

    def satisfied(self, index: int) -> None:
        self._open.discard(index)

    def rescue(self, index: int) -> bool:
        """After a poor result. The one call also covers the siblings whose results are still out."""
        if not self._inboxes and self._allowed():
            self._start(self._open)
        return index in self._inboxes

    async def rewrites(self, index: int) -> AsyncIterator[str]:
        for _ in range(self._rewrites_each):
            item = await self._inboxes[index].get()
            if isinstance(item, PlanningError):
                raise item
            if item is None:
                return
            yield item

    def report(self, *, used: bool, late: bool) -> None:
        self._used |= used
        self._late |= late

    def conclude(self) -> None:
        if self._record and (self._used or self._late):
            record = self._state.edit(self._record, Punctuality)
            record.late_plans = 0 if self._used else record.late_plans + 1
            record.paused_until = (
                time.time() + PAUSE_SECONDS if record.late_plans >= LATE_PLANS_TO_PAUSE else 0
            )

    def _allowed(self) -> bool:
        mode = self._settings.session_planning
        if self._model is None or mode is False or not self._rewrites_each:
            return False
        return mode is True or self._state.record(self._record, Punctuality).paused_until <= time.time()

    def _start(self, indices: set[int]) -> None:
        self._inboxes = {index: asyncio.Queue() for index in sorted(indices)}
        # Not tied to the search: a call that is dropped before its end is billed, but booked to nobody.
        self._tasks.start(self._call())

    async def _call(self) -> None:
        seconds, failure = self._settings.plan_timeout_ms / 1000, None
        try:
            if self._model is None or isinstance(self._model, PlanningError):
                raise self._model or PlanningError("there is no model")
            async with asyncio.timeout(seconds):
                await self._read(self._model)
        except Exception as error:  # a caller's own Model may raise anything
            timed_out = isinstance(error, TimeoutError)
            self._late |= timed_out
            cause = (
                f"no reply within {seconds:g} s (`planTimeoutMs`)" if timed_out else str(error) or repr(error)
            )
            debug("plan failed: %s", cause)
            failure = PlanningError(
                f"Planning with the session's model failed: {shorten(one_line(cause), 300).rstrip('.')}. "
                "Set `noRoute: raw` to search the original query alone when this happens."
            )
        for inbox in self._inboxes.values():
            inbox.put_nowait(failure)

    async def _read(self, model: Model) -> None:
        from dsh_sounder.planning.prompt import build_prompt
        from dsh_sounder.planning.reader import RewriteReader

        inboxes, queries = list(self._inboxes.values()), [self._queries[index] for index in self._inboxes]
        today, account, started = date.today(), Account("planning", model.route), time.perf_counter()
        reader, finish = RewriteReader(queries, self._rewrites_each, today), Finish()

        def deliver(rewrites: list[tuple[int, str]]) -> None:
            for position, text in rewrites:
                debug(
                    "plan %r -> %r at %.0f ms", queries[position], text, (time.perf_counter() - started) * 1e3
                )
                inboxes[position].put_nowait(text)

        self._state.count(account)
        system, prompt = build_prompt(queries, self._rewrites_each, today)
        async for item in model.stream(system, prompt, self._settings.plan_max_tokens):
            if isinstance(item, Finish):
                finish = item
                self._state.count(account, item.usage)
            else:
                deliver(reader.feed(item))
        deliver(reader.finish(finish.cut_off))
        if not reader.understood:
            raise PlanningError("its reply held no search query")
