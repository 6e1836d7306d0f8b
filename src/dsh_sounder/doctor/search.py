"""One set of settings: its backends, what stands in when they fail, and the reranker."""

import asyncio
import sqlite3
from contextlib import aclosing

from dsh_sounder.doctor.backend import BackendChecks
from dsh_sounder.doctor.findings import Finding, Section, failed, from_error, softened
from dsh_sounder.errors import BackendError, SettingsError, SounderError
from dsh_sounder.host import Host
from dsh_sounder.models import Hit, Query
from dsh_sounder.net.routes import shown
from dsh_sounder.query.filters import parse_query
from dsh_sounder.ranking.rerank import Reranker
from dsh_sounder.retrieval.database import connect, database_path
from dsh_sounder.retrieval.usage import monthly_usage
from dsh_sounder.settings import Settings
from dsh_sounder.settings.credentials import first_credential
from dsh_sounder.settings.resolve import BackendConfig, resolve_backends

TEST_QUERY = "python asyncio"


async def check_search(
    settings: Settings, host: Host, checks: BackendChecks, *, in_dsh: bool
) -> tuple[list[Finding], list[Section]]:
    """The findings about the settings as a whole, and a section for each backend."""
    entries, query = resolve_backends(settings, host), parse_query(TEST_QUERY, settings)
    timeout = settings.search_timeout_ms / 1000
    outcomes = await asyncio.gather(
        *(checks.check(entry, host, query, timeout) for entry in entries), return_exceptions=True
    )
    reports: list[list[Finding]] = []
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome  # a bad proxy or CA file stops a search too, whatever the other backends do
        reports.append(outcome)

    works = not all(map(failed, reports))
    only_keys = bool(reports) and all(checks.key_faults.intersection(report) for report in reports)
    official = not works and in_dsh and settings.no_route == "official" and not only_keys
    findings = [_describe(settings, entries)]
    if official:
        billed = f"No backend answers, so searches go to `{settings.official_provider_id}`, which is billed."
        findings.append(Finding("fallback", "warn" if entries else "note", billed))
    elif not entries:
        findings.append(Finding("fallback", "fail", "`backend` is `none`.", "Set it to a search service."))
    findings += await _check_reranker(settings, host, query)
    sections = []
    for entry, report in zip(entries, reports, strict=True):
        # That some keyless source is blocked is normal, and nothing that the user can mend.
        report = (
            softened(report, "note" if works and entry.keyless else "warn") if works or official else report
        )
        sections.append(Section(str(entry.where), report + _check_cap(entry)))
    return findings, sections


def check_state() -> Finding:
    path = database_path()
    try:
        connect(path).close()
    except (sqlite3.Error, OSError) as error:
        return Finding(
            "state",
            "warn",
            f"{path} cannot be used ({error}), so health and usage are not remembered.",
            "Delete it, or point DSH_SOUNDER_STATE_DIR at a writable folder.",
        )
    return Finding("state", "ok", f"{path}.")


def _describe(settings: Settings, entries: list[BackendConfig]) -> Finding:
    joint = " and " if settings.strategy == "merge" else ", then "
    order = joint.join(entry.backend.label for entry in entries) or "no backend"
    if settings.backend == "auto" and any(entry.keyless for entry in entries) and not settings.backends:
        problem = f"No backend is chosen, so queries go to free public services: {order}."
        return Finding("settings", "note", problem, "For a service of your own, set `backend`.")
    # Names only: a value may be private.
    written = ", ".join(settings.written()) or "nothing"
    return Finding("settings", "ok", f"Queries go to {order}. Set: {written}.")


def _check_cap(entry: BackendConfig) -> list[Finding]:
    if (limit := entry.settings.monthly_limit) is None:
        return []
    try:
        rows = monthly_usage().backends
    except SounderError:
        return []  # the state check has said why
    calls = sum(row.calls for row in rows if (row.backend, row.endpoint) == entry.account)
    used = f"{calls:,} of {limit:,} calls are used this month."
    if calls < 0.9 * limit:
        return [Finding("usage", "ok", used)]
    return [Finding("usage", "warn", used, "Raise `monthlyLimit`, or add another backend.")]


async def _check_reranker(settings: Settings, host: Host, query: Query) -> list[Finding]:
    if not settings.rerank:
        return []
    key = await first_credential(host, settings.rerank.api_key_env)
    hits = [Hit("", title) for title in ("Baking bread", "asyncio in Python")]
    try:
        async with aclosing(Reranker(settings)) as reranker:
            await reranker.rerank(query, hits, key)
    except (BackendError, SettingsError) as error:
        return [from_error("rerank", error, "warn")]
    return [Finding("rerank", "ok", f"The reranker at {shown(settings.rerank.endpoint)} answers.")]
