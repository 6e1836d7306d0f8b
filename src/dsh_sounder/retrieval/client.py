"""One configured backend at work: its queue, keys, cap, deadline and health."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from dsh_sounder.backends.connection import Connection
from dsh_sounder.concurrency import Tasks
from dsh_sounder.debug import debug
from dsh_sounder.errors import (
    BackendError,
    BadKey,
    BadRequest,
    OutOfCredit,
    RateLimited,
    Unreachable,
)
from dsh_sounder.models import Query, Reply
from dsh_sounder.net.http import CONNECT_SECONDS, Http
from dsh_sounder.retrieval.health import NO_HISTORY_SECONDS, Health
from dsh_sounder.retrieval.keys import KeyRing
from dsh_sounder.retrieval.pacing import Gate, Pacer, Priority
from dsh_sounder.retrieval.quota import Meter
from dsh_sounder.retrieval.state import State
from dsh_sounder.settings.credentials import Credentials
from dsh_sounder.settings.resolve import BackendConfig
from dsh_sounder.text.cleaning import one_line, redact

KEYLESS_CONNECT_SECONDS = 3.0  # so that having no network is said quickly
# One-shot runs may end before any probe does. After this many, a backend takes its turn to show how it is.
UNANSWERED_PROBES = 2
UNANSWERED_KEYLESS_PROBES = 50  # a national firewall does not lift overnight

T = TypeVar("T")


@dataclass(slots=True)
class Ticket:
    """The terms on which one request waits."""

    access: Credentials
    priority: Priority
    patient: bool = True  # nobody else could answer, so even a long Retry-After is worth waiting for
    on_sent: Callable[[], None] = lambda: None
    retries: int = 3  # after a rate limit that will pass


class BackendClient:
    def __init__(self, entry: BackendConfig, timeout: float, state: State, probes: Tasks) -> None:
        self.entry = entry
        self.where = str(entry.where)
        self.on_sick: set[Callable[[], None]] = set()
        self.meter = Meter(entry, state)
        self._timeout = timeout
        self._state = state
        self._probes = probes
        self._probing = False
        self._id = " ".join(("backend", *entry.account, *entry.settings.engines, *entry.settings.categories))
        self._endpoint = entry.endpoint.copy_with(userinfo=b"")
        self._http = Http(entry.settings, KEYLESS_CONNECT_SECONDS if entry.keyless else CONNECT_SECONDS)
        self._gate = Gate(entry.backend.in_flight)
        self._pacer = Pacer(entry.settings.requests_per_second)
        self._keys = KeyRing()

    @property
    def health(self) -> Health:
        return self._state.record(self._id, Health)

    @property
    def resting(self) -> bool:
        """Probing a paid backend would be a hidden bill, so after its rest it just takes its turn."""
        probes = UNANSWERED_KEYLESS_PROBES if self.entry.keyless else UNANSWERED_PROBES
        return self.health.resting(0 if self.entry.backend.paid else probes)

    async def search(self, query: Query, ticket: Ticket) -> Reply:
        return await self._run(partial(self.entry.backend.search, query), ticket, judged=True)

    def probe_if_due(self, query: Query, access: Credentials) -> None:
        if self.health.rested and not self._probing:
            self._probing = True
            self._edit_health().probed()
            probe = self._probes.start(self.search(query, Ticket(access, Priority.PROBE)))
            probe.add_done_callback(lambda _: setattr(self, "_probing", False))

    def overtaken(self) -> None:
        """Another backend answered first. This one rests unless its own reply still comes."""
        self._failed(cost_a_wait=True)

    def straggled(self, seconds: float) -> None:
        """It took at least this long, which is all that a one-shot run ever learns."""
        self._edit_health().took(seconds)
        self._failed(cost_a_wait=False)

    def missing(self, access: Credentials) -> BackendError:
        error = BadKey(
            f"needs the credential {' or '.join(access.missing)}, which is not set",
            "Save it on DSH's Plugins page, or set it as an environment variable.",
        )
        return self._signed(error, access)

    def link(self, access: Credentials, key: str = "") -> Connection:
        """A way to the server that is neither paced nor counted."""
        place = self.entry.settings, self._endpoint, self._http, self._timeout
        return Connection(*place, key, dict(access.headers), access.secrets, self.health.memory)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _run(
        self, work: Callable[[Connection], Awaitable[T]], ticket: Ticket, *, judged: bool = False
    ) -> T:
        try:
            async with self._gate.slot(ticket.priority):
                return await self._over_keys(work, ticket, judged)
        except BackendError as error:
            self._signed(error, ticket.access)
            debug("%s", error)
            raise

    async def _over_keys(self, work: Callable[[Connection], Awaitable[T]], ticket: Ticket, judged: bool) -> T:
        now = asyncio.get_running_loop().time
        keys, retries, give_up_at = list(ticket.access.keys or [""]), 0, now() + self._timeout
        while True:
            key = self._keys.pick(keys, self.health)
            pacer = self._keys.pacer(key)
            if pacer.held_for > max(NO_HISTORY_SECONDS, give_up_at - now() if ticket.patient else 0):
                self._edit_health().rest(pacer.held_for)  # so that other processes keep away too
                raise RateLimited(
                    f"is rate-limited (HTTP 429) for another {pacer.held_for:.0f} s",
                    "Try again then, set `requestsPerSecond`, or add another backend.",
                )
            await pacer.wait(ticket.priority)
            await self._pacer.wait(ticket.priority)
            await self.meter.count()
            ticket.on_sent()
            started = now()
            try:
                result = await self._call(work, key, ticket.access)
            except BackendError as error:
                if isinstance(error, RateLimited) and error.retry_after is not None:
                    pacer.refused(error.retry_after)
                    if (retries := retries + 1) <= ticket.retries * len(keys) and now() < give_up_at:
                        continue
                elif key and isinstance(error, BadKey | OutOfCredit | RateLimited):
                    error.fix = f"The key is {ticket.access.name_of(key)}. {error.fix}"
                    self._keys.rest(key, self._edit_health())
                    keys.remove(key)
                    if keys:
                        continue
                # A refused key or query says nothing about the service, and must be reported every time.
                if judged and not isinstance(error, BadKey | BadRequest):
                    self._failed(cost_a_wait=now() - started > self.health.late_after)
                raise
            if judged:
                self._edit_health().succeeded(now() - started)
            return result

    async def _call(self, work: Callable[[Connection], Awaitable[T]], key: str, access: Credentials) -> T:
        def later(more: Callable[[Connection], Awaitable[object]]) -> None:
            self._probes.start(self._run(more, Ticket(access, Priority.PROBE)))

        connection = self.link(access, key)
        connection.later, connection.count = later, self.meter.count
        try:
            async with asyncio.timeout(self._timeout):
                return await work(connection)
        except TimeoutError:
            raise Unreachable(
                f"timed out: no complete reply within {self._timeout:g} s",
                "Check that it is up and reachable, or raise `searchTimeoutMs`.",
            ) from None
        finally:
            self._edit_health().memory = connection.memory
            if connection.last and "x-ratelimit-remaining" in connection.last.headers:
                self._keys.pacer(key).learn(connection.last.headers)

    def _edit_health(self) -> Health:
        return self._state.edit(self._id, Health)

    def _failed(self, *, cost_a_wait: bool) -> None:
        self._edit_health().failed(cost_a_wait=cost_a_wait)
        if self.resting:
            for notify in tuple(self.on_sick):
                notify()

    def _signed(self, error: BackendError, access: Credentials) -> BackendError:
        error.where = self.where
        # Errors get pasted into bug reports, so they lose more than results do.
        private = (*access.secrets, self.entry.endpoint.username, *self.entry.endpoint.params.values())
        error.problem, error.fix = one_line(redact(str(error.problem), private)), error.fix
        return error
