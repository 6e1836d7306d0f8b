"""One backend, from its keys to a timed search through the code that real searches take."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import aclosing

from dsh_sounder.concurrency import Tasks
from dsh_sounder.doctor.findings import Finding, from_error
from dsh_sounder.doctor.searxng import check_instance
from dsh_sounder.errors import BackendError, BadKey, OutOfCredit, Unreachable
from dsh_sounder.host import Host
from dsh_sounder.models import Query, Reply
from dsh_sounder.net.routes import is_loopback, proxy_for, shown
from dsh_sounder.query.filters import admit
from dsh_sounder.query.topic import is_off_topic
from dsh_sounder.retrieval.client import BackendClient, Ticket
from dsh_sounder.retrieval.keys import KeyRing
from dsh_sounder.retrieval.pacing import Priority
from dsh_sounder.retrieval.state import State
from dsh_sounder.settings.credentials import Credentials, credential, resolve_credentials
from dsh_sounder.settings.resolve import BackendConfig

SLOW_SECONDS = 5


class BackendChecks:
    """One for the whole report, so that a paid service is called once however many profiles list it."""

    def __init__(self, state: State) -> None:
        self.secrets: set[str] = set()
        self.key_faults: set[Finding] = set()  # the official provider never stands in for these
        self._state = state
        self._paid_calls: dict[object, tuple[Credentials, asyncio.Task[list[Finding]]]] = {}

    async def check(self, entry: BackendConfig, host: Host, query: Query, seconds: float) -> list[Finding]:
        access = await resolve_credentials(entry, host)
        self.secrets.update(access.secrets)
        async with (
            aclosing(Tasks()) as probes,
            aclosing(BackendClient(entry, seconds, self._state, probes)) as backend,
        ):
            if access.missing:
                return [self._fault("key", backend.missing(access)), _check_route(entry)]
            findings = [
                *await _check_keys(entry, host),
                _check_route(entry),
                *_check_clear_text(entry, access),
            ]
            if not entry.backend.paid:
                return findings + await self._search(backend, access, query)
            if entry.where not in self._paid_calls:
                self._paid_calls[entry.where] = (
                    access,
                    asyncio.create_task(self._search(backend, access, query)),
                )
            tried_with, search = self._paid_calls[entry.where]
            if tried_with == access:
                return findings + await search
            return [*findings, Finding("search", "note", "Not tried with this key, as each call is billed.")]

    async def _search(self, backend: BackendClient, access: Credentials, query: Query) -> list[Finding]:
        entry, spare_keys = backend.entry, len(access.keys) > 1
        if spare_keys:
            access = access._replace(keys=(KeyRing().pick(access.keys, backend.health),))
        backend.health.memory.clear()  # so that JSON and the engines that searches avoid are tried afresh
        started = time.perf_counter()
        try:
            reply = await backend.search(query, Ticket(access, Priority.ORIGINAL, retries=0))
        except BackendError as error:
            findings, answered = [self._fault("search", error)], False
            if (
                spare_keys
                and isinstance(error, BadKey | OutOfCredit)
                and "monthlyLimit" not in str(error.problem)
            ):
                untried = Finding("key", "note", "Only one key was tried.", "Run this again to try the next.")
                return [untried, from_error("search", error, "warn")]
            if isinstance(error, Unreachable):
                return findings
        else:
            findings, answered = list(_judge(entry, query, reply, time.perf_counter() - started)), True
        if entry.name != "searxng":
            return findings
        return [*findings, *await check_instance(backend.link(access), query, answered=answered)]

    def _fault(self, check: str, error: BackendError) -> Finding:
        finding = from_error(check, error)
        if isinstance(error, BadKey):
            self.key_faults.add(finding)
        return finding


async def _check_keys(entry: BackendConfig, host: Host) -> list[Finding]:
    return [
        Finding("key", "ok", f"{name} is set.")
        if await credential(host, name)
        else Finding("key", "warn", f"{name} is not set.", "Set it, or remove it from `apiKeyEnv`.")
        for name in entry.key_names
    ]


def _check_route(entry: BackendConfig) -> Finding:
    if proxy := proxy_for(entry.endpoint, entry.settings.proxy):
        source = "the `proxy` setting" if entry.settings.proxy else "the environment or the system"
        return Finding("route", "ok", f"Through the proxy {shown(proxy)}, from {source}.")
    why = ", as always for this computer's own address" if is_loopback(entry.endpoint.host) else ""
    return Finding("route", "ok", f"Direct{why}.")


def _check_clear_text(entry: BackendConfig, access: Credentials) -> Iterator[Finding]:
    if access.secrets and entry.endpoint.scheme == "http" and not is_loopback(entry.endpoint.host):
        yield Finding("tls", "warn", "Its key or login travels unencrypted.", "Use an https:// `endpoint`.")


def _judge(entry: BackendConfig, query: Query, reply: Reply, seconds: float) -> Iterator[Finding]:
    if entry.endpoint.scheme == "https":
        yield Finding("tls", "ok", "Its certificate is trusted.")
    hits = admit(reply.hits, query)
    outcome = f"{len(hits)} {'result' if len(hits) == 1 else 'results'} in {seconds * 1000:,.0f} ms"
    outcome += f' for "{query.terms}"'
    if not hits:
        fix = "Check `engines`, `categories`, `language`, `timeRange`, `allowDomains` and `blockDomains`."
        yield Finding("search", "warn", f"{outcome}, which should be easy to find.", fix)
    elif is_off_topic(query, hits):
        fix = "An engine that suspects a robot may send junk. Use other engines, or another backend."
        yield Finding("search", "warn", f"{outcome}, but they are about something else.", fix)
    elif seconds > SLOW_SECONDS:
        fix = "Check the proxy and any failing engine, or list a faster backend first."
        yield Finding("search", "warn", f"{outcome}, which is slow.", fix)
    else:
        yield Finding("search", "ok", f"{outcome}.")
