"""What the settings form asks of the worker. `changes` are its unsaved edits to the saved `config`."""

import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass

import msgspec

from dsh_sounder.backends import backend_named
from dsh_sounder.dsh.form.edits import Edits, Values
from dsh_sounder.dsh.form.messages import describe_failure, explain
from dsh_sounder.dsh.profile.host import row_settings
from dsh_sounder.errors import SettingsError, SounderError
from dsh_sounder.host import Host
from dsh_sounder.messages import Message
from dsh_sounder.net.routes import shown, tls_context
from dsh_sounder.settings import Settings
from dsh_sounder.settings.resolve import resolve_backends
from dsh_sounder.sounder import Sounder
from dsh_sounder.store import local_store
from dsh_sounder.usage import usage_report

QUERIES_PER_TOOL_CALL = 4  # the most that DSH's web_search takes


async def review(params: Values, host: Host) -> object:
    """What to save, what is wrong, and where each service's queries would go."""
    edits = _edits(params)
    problems, services = {problem.field: problem for problem in edits.problems}, []
    try:
        services = _describe_services(row_settings(edits.config, host), host)
    except SettingsError as error:
        problems.setdefault(error.field, error)
    explained = [explain(problem, listed=bool(edits.config.get("backends"))) for problem in problems.values()]
    return {
        # A fault elsewhere in the file, which the form cannot mend, does not hold up a save.
        "refused": bool(edits.problems) or any(problem["field"] for problem in explained),
        "changes": edits.changes,
        "moved": edits.moved,
        "problems": explained,
        "services": services,
    }


async def trial(params: Values, host: Host) -> object:
    """One search with the form's values and typed keys, none of which is stored."""
    edits = _edits(params)
    try:
        if edits.problems:
            raise edits.problems[0]
        # The official provider would hide a failure, and bill for it.
        settings = row_settings(edits.config | {"sessionPlanning": False, "noRoute": "raw"}, host)
        async with Sounder(settings, _TrialHost(host, params["secrets"] | edits.moved)) as sounder:
            started = time.perf_counter()
            result = await sounder.search(params["query"])
            return result.to_dict() | {"seconds": time.perf_counter() - started}
    except SounderError as error:
        return {"failure": describe_failure(error)}


async def usage(params: Values, host: Host) -> object:
    configs = []
    with suppress(SettingsError):
        configs = resolve_backends(row_settings(params.get("config"), host), host)
    async with aclosing(local_store()) as store:
        used = usage_report(await store.quota.usage(), configs)
    backends = [
        {
            "name": backend_named(row.backend).label,
            "endpoint": row.endpoint,
            "calls": row.calls,
            "limit": row.monthly_limit,
        }
        for row in used.backends
        if row.calls
    ]
    return {"month": used.month, "backends": backends, "planning": msgspec.to_builtins(used.planning)}


METHODS: dict[str, Callable[[Values, Host], Awaitable[object]]] = {
    "review": review,
    "test": trial,
    "usage": usage,
}


@dataclass(frozen=True)
class _TrialHost(Host):
    host: Host
    typed: Mapping[str, str | None]

    async def credential(self, name: str) -> str | None:
        return self.typed[name] if name in self.typed else await self.host.credential(name)

    def searxng_address(self) -> str | None:
        return self.host.searxng_address()

    def points_elsewhere(self) -> Message | None:
        return self.host.points_elsewhere()


def _edits(params: Values) -> Edits:
    saved = params.get("config")
    return Edits(saved if isinstance(saved, Mapping) else {}, params["changes"])


def _describe_services(settings: Settings, host: Host) -> list[Values]:
    each = 1 if settings.session_planning is False else settings.max_queries
    calls = {"queries": QUERIES_PER_TOOL_CALL, "each": each, "total": QUERIES_PER_TOOL_CALL * each}
    if settings.ca_file:
        tls_context(settings.ca_file)
    if not settings.backends:
        return [_describe(settings, calls, host)]
    described = []
    for index, written in enumerate(settings.backends):
        try:
            if written.ca_file:
                tls_context(written.ca_file)
            described.append(_describe(Settings(backends=[written]), calls, host))
        except SettingsError as error:
            raise SettingsError(f"backends[{index}].{error.field}", error.problem) from None
    return described


def _describe(alone: Settings, calls: Values, host: Host) -> Values:
    for entry in resolve_backends(alone, host):
        if not entry.keyless:
            return {"endpoint": shown(entry.endpoint), "calls": calls if entry.backend.paid else None}
    return {}
