"""What a SearXNG instance says about itself, held against the settings and the test search."""

import asyncio
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

import msgspec
from msgspec import Struct

from dsh_sounder.backends.connection import Connection
from dsh_sounder.backends.searxng import HEADERS, config_url, failures
from dsh_sounder.backends.searxng.engines import Instance
from dsh_sounder.doctor.findings import Finding
from dsh_sounder.errors import BackendError
from dsh_sounder.models import Query
from dsh_sounder.text.cleaning import shorten

CONFIG_SECONDS = 5
_ENABLE = "give it `disabled: false` in SearXNG's settings.yml and restart that, or name it in `engines`"


class _Engine(Struct):
    name: str
    enabled: bool = True
    categories: list[str] = []
    shortcut: str = ""
    time_range_support: bool = True


class _Limiter(Struct):
    enabled: bool = False


class _Config(Struct):
    engines: list[_Engine]
    limiter: _Limiter | None = None  # old versions have none


async def check_instance(connection: Connection, query: Query, *, answered: bool) -> list[Finding]:
    """Call it after the test search, whose lessons are in `connection.memory`."""
    instance, config = Instance.recall(connection.memory), await _read_config(connection)
    findings = [_check_json(instance)] if answered or instance.html_until else []
    if config:
        findings += [_check_limiter(config), *_check_engines(config, connection, query)]
    elif answered:
        problem = "Its /config page cannot be read, so the limiter and the engine names are unchecked."
        findings.append(Finding("engines", "note", problem))
    if answered and instance.failing:
        failing = failures.listed({name: it.reason for name, it in instance.failing.items()})
        fix = "See the instance's /stats page. If it lasts, disable them in settings.yml, or give it a proxy."
        findings.append(Finding("health", "warn", f"Failing engines: {failing}.", fix))
    elif instance.working:
        findings.append(Finding("health", "ok", f"Results came from {_listed(instance.working)}."))
    return findings


async def _read_config(connection: Connection) -> _Config | None:
    try:
        async with asyncio.timeout(min(connection.timeout, CONFIG_SECONDS)):
            response = await connection.send("GET", config_url(connection), headers=HEADERS)
        return msgspec.convert(response.json(), _Config)
    except (BackendError, TimeoutError, msgspec.ValidationError):
        return None


def _check_json(instance: Instance) -> Finding:
    if not instance.html_until:
        return Finding("json", "ok", "JSON is on.")
    return Finding(
        "json",
        "warn",
        "JSON is off, so searches read the results page, which tells less about each result.",
        "In settings.yml, set `search.formats` to `[html, json]`, and restart SearXNG.",
    )


def _check_limiter(config: _Config) -> Finding:
    if not (config.limiter and config.limiter.enabled):
        return Finding("limiter", "ok", "The limiter is off.")
    return Finding(
        "limiter",
        "warn",
        "The limiter is on. It allows 4 JSON searches an hour to an address that is not in `pass_ip`.",
        "Set `server.limiter: false` in settings.yml, or list this computer under `pass_ip` in limiter.toml.",
    )


def _check_engines(config: _Config, connection: Connection, query: Query) -> Iterator[Finding]:
    """The server drops unknown names without a word, and runs `general` if none is left."""
    named, wanted = connection.settings.engines, connection.settings.categories
    engines = {engine.name: engine for engine in config.engines}
    categories = {category for engine in config.engines for category in engine.categories}
    shortcuts = {engine.shortcut: engine.name for engine in config.engines}
    for setting, given, known in (("engines", named, set(engines)), ("categories", wanted, categories)):
        for name in (name for name in given if name not in known):
            close = get_close_matches(name, known, n=1) or [it for it in [shortcuts.get(name)] if it in known]
            fix = (
                f"Write `{close[0]}`." if close else f"Remove it. The instance has: {_listed(sorted(known))}."
            )
            yield Finding(
                "engines", "warn", f"`{name}` in `{setting}` is unknown to it, and is ignored.", fix
            )

    asked = categories.intersection(wanted) or (set() if engines.keys() & named else {"general"})
    in_category = [engine for engine in config.engines if asked.intersection(engine.categories)]
    used = [it for it in config.engines if it.name in named or (it.enabled and it in in_category)]
    if used:
        yield Finding("engines", "ok", f"The API asks {_listed([engine.name for engine in used])}.")
    else:
        problem = f"No engine is enabled in the category {_listed(sorted(asked))}."
        yield Finding("engines", "fail", problem, f"To add one, {_ENABLE}.")
    if unused := [engine.name for engine in in_category if engine not in used]:
        yield Finding(
            "engines",
            "note",
            f"Not asked: {_listed(unused)}. Switching an engine on in the browser's Preferences only sets a "
            "cookie in that browser, which the API never sees.",
            f"To add one, {_ENABLE}.",
        )
    if used and query.time_range and not any(engine.time_range_support for engine in used):
        problem = "None of these engines supports `timeRange`, so every search is made twice."
        yield Finding("engines", "warn", problem, "Remove `timeRange`, or add an engine that supports it.")


def _listed(names: Sequence[str]) -> str:
    rest = f" and {len(names) - 30} more" if len(names) > 30 else ""
    return ", ".join(shorten(name, 40) for name in names[:30]) + rest
