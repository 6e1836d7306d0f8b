"""The credentials that a part of the form asks for, and the names that they are stored under."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import httpx2

from dsh_sounder.backends import REGISTERED, backend_named
from dsh_sounder.dsh.form.controls import CARD, as_text
from dsh_sounder.errors import SettingsError
from dsh_sounder.settings import BackendSettings, normalize
from dsh_sounder.settings.resolve import BackendConfig
from dsh_sounder.settings.secrets import credential_name

# A part's only key is typed into this slot, and stays there whatever its name turns out to be.
KEY = "key"
RERANKER = "rerank"


def key_names(service: str, values: Mapping[str, Any]) -> tuple[str, ...]:
    """The credentials that a search would send as this service's key."""
    names: tuple[str, ...] = ()
    with suppress(SettingsError):  # a name that is refused may be a pasted key, and is never repeated
        names = CARD["apiKeyEnv"].read(values.get("apiKeyEnv") or ())
    if service in REGISTERED:
        with suppress(SettingsError):
            settings = BackendSettings.parse({"backend": service, "apiKeyEnv": names})
            return BackendConfig(service, backend_named(service), settings, httpx2.URL()).key_names
    return names


def slots(service: str, values: Mapping[str, Any]) -> dict[str, str | None]:
    """Each slot's credential. A key that has no default name gets one only once it is typed."""
    names = key_names(service, values)
    found: dict[str, str | None] = {}
    if len(names) > 1:
        found = {name: name for name in names}
    elif service in (*REGISTERED, RERANKER):
        found = {KEY: next(iter(names), None)}
    referenced = normalize.CREDENTIAL_REFERENCE.findall(as_text([values.get("headers"), values.get("store")]))
    return found | {name: name for name in referenced if name not in names}


def default_name(service: str) -> str | None:
    return backend_named(service).key_name if service in REGISTERED else None


def new_name(service: str, address: object, taken: set[str]) -> str:
    """For a service's further key, or the key of one server, which no other server may overwrite."""
    first = default_name(service) or credential_name(host_of(address) or service, "token")
    numbered = (f"{first}_{number}" for number in range(2, len(taken) + 3))
    return next(name for name in (first, *numbered) if name not in taken)


def host_of(address: object) -> str:
    with suppress(TypeError, ValueError):
        return httpx2.URL(normalize.address(address)).netloc.decode()
    return ""
