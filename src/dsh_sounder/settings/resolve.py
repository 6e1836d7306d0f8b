"""From settings to the list of backends that may see a query."""

from dataclasses import dataclass

import httpx2

from dsh_sounder.backends import backend_named
from dsh_sounder.backends.base import Backend
from dsh_sounder.backends.keyless import KEYLESS
from dsh_sounder.errors import SettingsError
from dsh_sounder.host import ADDRESS_VARIABLE, Host
from dsh_sounder.messages import Message, say
from dsh_sounder.net.routes import is_loopback, shown
from dsh_sounder.settings import BackendSettings, Settings, normalize
from dsh_sounder.settings.declared import NETWORK_SETTINGS

_SEARXNG_SIGNS = frozenset({"endpoint", "api_path", "engines", "categories"})


@dataclass(frozen=True)
class BackendConfig:
    name: str
    backend: Backend
    settings: BackendSettings
    endpoint: httpx2.URL  # may hold a login
    repeated: bool = False  # an earlier entry has the same service and address

    @property
    def key_names(self) -> tuple[str, ...]:
        return (self.settings.api_key_env or (self.backend.key_name,)) if self.backend.key_name else ()

    @property
    def may_hedge(self) -> bool:
        return not self.backend.paid if self.settings.hedge is None else self.settings.hedge

    @property
    def keyless(self) -> bool:
        return self.name in KEYLESS

    @property
    def account(self) -> tuple[str, str]:
        """What its calls are counted under. A change of keys does not reset the first entry's count."""
        keys = f" ({', '.join(self.key_names)})" if self.repeated and self.key_names else ""
        return self.name, shown(self.endpoint) + keys

    @property
    def where(self) -> Message:
        return say("errors.place", service=self.backend.label, address=shown(self.endpoint))


def resolve_backends(settings: Settings, host: Host) -> list[BackendConfig]:
    entries: list[BackendConfig] = []
    for written in settings.backends or (settings,):
        chosen = _choose(written, host)
        for name in {"keyless": KEYLESS, "none": ()}.get(chosen, (chosen,)):
            service = backend_named(name)
            endpoint = _endpoint(name, service, written, host)
            repeated = any((it.name, it.endpoint) == (name, endpoint) for it in entries)
            entries.append(
                BackendConfig(name, service, _inherit(written, settings, endpoint), endpoint, repeated)
            )
    return entries


def _choose(written: BackendSettings, host: Host) -> str:
    """A private query must never slip to `keyless` by accident."""
    if written.backend != "auto":
        return written.backend
    if written.given & _SEARXNG_SIGNS or host.searxng_address() is not None:
        return "searxng"
    if written.api_key_env or written.headers:
        raise SettingsError("backend", "is missing, so the key or headers belong to no service. Name one.")
    if "backends" in written.given:
        raise SettingsError("backends", "is empty. List a backend, or write `backend: keyless`.")
    return "keyless"


def _endpoint(name: str, service: Backend, written: BackendSettings, host: Host) -> httpx2.URL:
    address = written.endpoint
    if not address and name == "searxng" and (variable := (host.searxng_address() or "").strip()):
        try:
            address = normalize.address(variable)
        except ValueError:
            problem = f"is not set, and {ADDRESS_VARIABLE} is not an address such as {service.endpoint}."
            raise SettingsError("endpoint", problem) from None
    url = httpx2.URL(address or service.endpoint)
    if service.locate:
        return service.locate(url, written)
    return url.copy_with(path=httpx2.URL(service.endpoint).path) if url.path == "/" else url


def _inherit(written: BackendSettings, top: Settings, endpoint: httpx2.URL) -> BackendSettings:
    if written is top:
        return top
    shared = {name: getattr(top, name) for name in NETWORK_SETTINGS if name not in written.given}
    if is_loopback(endpoint.host):
        shared.pop("proxy", None)
    return BackendSettings(**shared, **written.written())
