"""The settings that the installer writes: what was there, with the flags on top."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from dsh_sounder.dsh.profile.host import ProfileHost
from dsh_sounder.dsh.profile.patch import Row
from dsh_sounder.dsh.profile.profiles import Entry, evaluate
from dsh_sounder.errors import SettingsError
from dsh_sounder.host import ADDRESS_VARIABLE
from dsh_sounder.settings import Settings
from dsh_sounder.settings.resolve import resolve_backends
from dsh_sounder.settings.secrets import move_secrets, refuse_secret

Change = Callable[[Row], Row]

_REPLACED_PLUGINS = ("dsh-searxng-search", "dsh-web-search-session")


def inherited(entries: dict[str, Entry]) -> tuple[str, Row] | None:
    """The name and settings of a plugin that this one replaces."""
    for entry in entries.values():
        if entry.fields.get("name") in _REPLACED_PLUGINS and entry.fields.get("disabled") is not True:
            # That plugin still registers its own id, and a paid fallback must be the user's own choice.
            by_user = "config" in entry.set_by and not entry.set_by["config"].is_bundle
            dropped = ("providerId",) if by_user else ("providerId", "noRoute")
            config = {key: value for key, value in entry.config.items() if key not in dropped}
            return entry.fields["name"], {"backend": "searxng", **config}
    return None


def settle(config: Row, already_written: Row, home: Path) -> tuple[Row, Settings]:
    """Checks `config`, tidies what is new in it, and names its backend."""
    values = dict.fromkeys(config)
    for key, value in config.items():
        with suppress(SettingsError):  # a `!!js` value is left for DSH to work out, and the worker to check
            values[key] = evaluate(value, home, "")
    settings = Settings.parse(values)
    tidy = settings.written()
    if "caFile" in tidy:
        tidy["caFile"] = str(Path(tidy["caFile"]).absolute())  # the worker runs somewhere else
    names = {key: Settings.option_named(key).key for key in config}
    new = [key for key in config if config[key] == values[key] != already_written.get(key)]
    _refuse_secrets({names[key]: tidy[names[key]] for key in new if names[key] in tidy}, home)
    config = config | {key: tidy[names[key]] for key in new if names[key] in tidy}

    key = next((key for key in config if names[key] == "backend"), "backend")
    if settings.backend == "auto" and not settings.backends and config.get(key) == values.get(key):
        # The sign may be a variable that DSH will not see, as when the desktop app starts from a menu.
        named = {key: "searxng" if _sign_of_searxng(settings) else "auto"}
        return named | config | named, Settings.parse(values | named)
    return config, settings


def _sign_of_searxng(settings: Settings) -> bool:
    try:
        return resolve_backends(settings, ProfileHost())[0].name == "searxng"
    except SettingsError as error:
        if error.field == "endpoint":  # an address is there, but untrusted or mistyped
            return True
        raise


def _refuse_secrets(config: Row, home: Path) -> None:
    for section in _sections(config):
        refuse_secret("proxy", section.get("proxy", "direct"))
        try:
            refuse_secret("endpoint", section.get("endpoint", "direct"))
        except SettingsError:
            raise SettingsError(
                "endpoint",
                "must not hold a login or a token, which would be written to the settings file. "
                f"Put the whole address in {home / '.env'} as {ADDRESS_VARIABLE}=..., and install with "
                "--backend searxng. Or type it on DSH's Plugins page, which keeps the login as a credential.",
            ) from None
        secrets: dict[str, str] = {}
        move_secrets(section, secrets, set())
        if secrets:
            raise SettingsError(
                "headers",
                "must not hold a secret, which would be written to the settings file. Write it as "
                f"'Authorization: Bearer ${{MY_TOKEN}}', and put MY_TOKEN=... in {home / '.env'}.",
            )


def _sections(config: Row) -> Iterator[Row]:
    yield from (config, *config.get("backends", ()), config.get("rerank") or {})
