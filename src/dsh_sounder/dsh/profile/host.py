"""DSH as a Host, seen from the outside through its files."""

import os

from dsh_sounder.dsh.profile.home import dsh_home
from dsh_sounder.errors import SettingsError
from dsh_sounder.host import ADDRESS_VARIABLE, Host, read_env_file
from dsh_sounder.settings import Settings


def row_settings(config: object, host: Host) -> Settings:
    """A patch replaces a row's whole config, so a missing `backend` may well be an accident."""
    try:
        settings = Settings.parse({} if config is None else config)
    except SettingsError as error:
        raise SettingsError(error.field or "config", error.problem) from None
    if not (
        "backend" in settings.written() or settings.backends or settings.endpoint or host.searxng_address()
    ):
        raise SettingsError(
            "backend",
            "is missing. A patch row replaces the plugin's whole `config`, so it must name a backend "
            "(such as `backend: searxng` or `backend: keyless`) or give an `endpoint`.",
        )
    return settings


def stored_credential(name: str) -> str | None:
    """A key that was saved through DSH."""
    path = dsh_home() / ".credentials.yaml"
    if not path.is_file():
        return None
    from dsh_sounder.settings.files import read_yaml

    store = read_yaml(path)
    refs = store.get("refs") if isinstance(store, dict) else None
    value = refs.get(name) if isinstance(refs, dict) else None
    return str(value) if value else None


class ProfileHost(Host):
    """What DSH would find, for the command line."""

    async def credential(self, name: str) -> str | None:
        return stored_credential(name) or os.environ.get(name) or _home_variables().get(name)

    def searxng_address(self) -> str | None:
        if ADDRESS_VARIABLE not in os.environ and ADDRESS_VARIABLE in (variables := _home_variables()):
            return variables[ADDRESS_VARIABLE] or ""
        return super().searxng_address()


def _home_variables() -> dict[str, str | None]:
    return read_env_file(dsh_home() / ".env")
