"""The secrets of one backend, resolved anew for every search."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

import httpx2

from dsh_sounder.host import Host
from dsh_sounder.net.routes import login_header
from dsh_sounder.settings.normalize import CREDENTIAL_REFERENCE, SECRET_HEADER
from dsh_sounder.settings.resolve import BackendConfig


class Credentials(NamedTuple):
    keys: tuple[str, ...] = ()
    key_names: tuple[tuple[str, str], ...] = ()
    headers: tuple[tuple[str, str], ...] = ()
    secrets: tuple[str, ...] = ()  # to be removed from every message
    missing: tuple[str, ...] = ()  # names without which the backend cannot be called

    def name_of(self, key: str) -> str:
        return dict(self.key_names)[key]

    def __repr__(self) -> str:
        return "Credentials(...)"


async def credential(host: Host, name: str) -> str | None:
    """Pasted keys come with spaces and quotes; what cannot stand in a header counts as absent."""
    value = (await host.credential(name) or "").strip().strip("\"'\u200b\ufeff")
    return value if value and value.isprintable() else None


async def first_credential(host: Host, names: Sequence[str]) -> str | None:
    return next(filter(None, [await credential(host, name) for name in names]), None)


async def resolve_credentials(entry: BackendConfig, host: Host) -> Credentials:
    templates = entry.settings.headers
    referenced = [name for value in templates.values() for name in CREDENTIAL_REFERENCE.findall(value)]
    values = {name: await credential(host, name) for name in dict.fromkeys((*entry.key_names, *referenced))}
    keys = {key: name for name in entry.key_names if (key := values[name])}
    if missing := (*(() if keys else entry.key_names), *(name for name in referenced if not values[name])):
        return Credentials(missing=missing)

    def resolve(match: re.Match[str]) -> str:
        return values[match[1]] or ""

    headers = login_header(entry.endpoint) | {
        name.lower(): CREDENTIAL_REFERENCE.sub(resolve, value) for name, value in templates.items()
    }
    proxy = httpx2.URL(entry.settings.proxy or "")
    secrets = [*values.values(), entry.endpoint.password, proxy.password]
    secrets += [value.split()[-1] for value in login_header(proxy).values()]
    secrets += [value for name, value in entry.endpoint.params.items() if SECRET_HEADER.search(name)]
    secrets += [] if entry.endpoint.password else [entry.endpoint.username]  # then it is a token
    secrets += [value.split()[-1] for name, value in headers.items() if value and SECRET_HEADER.search(name)]
    spellings = (spelled for secret in secrets if secret for spelled in (secret, quote(secret, safe="")))
    return Credentials(
        tuple(keys), tuple(keys.items()), tuple(headers.items()), tuple(dict.fromkeys(spellings))
    )
