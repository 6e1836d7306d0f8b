"""The options that several commands share, and the settings that they add up to."""

from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Any

import click
import httpx2

from dsh_sounder.errors import SettingsError
from dsh_sounder.host import Host, LocalHost
from dsh_sounder.settings import BackendSettings, Settings, normalize
from dsh_sounder.settings.declared import NETWORK_SETTINGS

Command = Callable[..., Any]

_FLAGS = (
    *("backend", "endpoint", "api_key_env", "engines", "categories", "language", "time_range", "safe_search"),
    *("max_results", "search_timeout_ms", "allow_domains", "block_domains", "passages", "max_chars"),
    *(
        "proxy",
        "ca_file",
        "api_path",
        "user_agent",
        "monthly_limit",
        "session_planning",
        "max_queries",
        "no_route",
    ),
)
_FLAG_ALIASES = {"endpoint": ("--base-url",), "search_timeout_ms": ("--timeout-ms",), "max_results": ("-n",)}
_TIED_TO_BACKEND = ("endpoint", "headers", "apiKeyEnv")


def source_options(command: Command) -> Command:
    profile = click.option(
        "--profile", metavar="P", help="Take the settings and saved keys from a DSH profile."
    )
    config = click.option("--config", type=click.Path(path_type=Path), help="A YAML file of settings.")
    return config(profile(command))


def setting_options(command: Command) -> Command:
    """The command receives `flags`: the settings that were given, under their names in files."""

    @wraps(command)
    def collect(**arguments: Any) -> Any:
        given = {Settings.options[name].key: arguments.pop(name) for name in (*_FLAGS, "debug")}
        return command(**arguments, flags={key: value for key, value in given.items() if value is not None})

    decorated = click.option("--debug/--no-debug", default=None, help=Settings.options["debug"].help)(collect)
    for name in reversed(_FLAGS):
        spellings = ("--" + name.replace("_", "-"), *_FLAG_ALIASES.get(name, ()), name)
        decorated = click.option(*spellings, help=Settings.options[name].help.replace("`", ""))(decorated)
    return decorated


def apply_flags(values: Mapping[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    """Flags win. One backend's address, headers and key never carry over to another."""
    dropped = set(flags)
    if {"backend", "endpoint"} & flags.keys():
        dropped.add("backends")
    if "backend" in flags and _service(flags) != _service(values):
        dropped.update(_TIED_TO_BACKEND)
        if _service(flags) == "auto":
            dropped.update(
                found.key for name, found in BackendSettings.options.items() if name not in NETWORK_SETTINGS
            )
    kept = {key: value for key, value in values.items() if _key(key) not in dropped}
    if "endpoint" in flags and _moves(values, flags):
        kept = {
            key: _without_secrets(value) if _key(key) == "headers" else value for key, value in kept.items()
        }
    return {**kept, **flags}


def _moves(values: Mapping[str, Any], flags: Mapping[str, Any]) -> bool:
    written = [value for key, value in (*values.items(), *flags.items()) if _key(key) == "endpoint" and value]
    try:
        urls = [httpx2.URL(normalize.address(value)) for value in written]
    except (TypeError, ValueError):
        return True
    return len({(url.scheme, url.netloc) for url in urls}) > 1


def _without_secrets(headers: object) -> object:
    if not isinstance(headers, Mapping):
        return headers
    return {
        name: value
        for name, value in headers.items()
        if not (
            normalize.SECRET_HEADER.search(str(name)) or normalize.CREDENTIAL_REFERENCE.search(str(value))
        )
    }


def _key(written: str) -> str:
    try:
        return Settings.option_named(written).key
    except SettingsError:
        return written  # reported when the settings are read


def _service(values: Mapping[str, Any]) -> str:
    keyed = {_key(key): value for key, value in values.items()}
    named = str(keyed.get("backend") or "auto").strip().lower()
    return "searxng" if named == "auto" and ("endpoint" in keyed or "headers" in keyed) else named


def load(config: Path | None, profile: str | None, flags: Mapping[str, Any]) -> tuple[Settings, Host]:
    if config and profile:
        raise click.UsageError("Give --config or --profile, not both.")
    if profile is not None:
        from dsh_sounder.dsh.profile.host import ProfileHost, row_settings
        from dsh_sounder.dsh.profile.profiles import profile_config

        host = ProfileHost()
        return row_settings(apply_flags(profile_config(profile), flags), host), host
    if config:
        from dsh_sounder.settings.files import read_settings_file

        flags = apply_flags(read_settings_file(config), flags)
    return Settings.parse(flags), LocalHost()
