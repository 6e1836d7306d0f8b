"""One module a service, each exporting `BACKEND`. A module is imported only when its service is used."""

from importlib import import_module

from dsh_sounder.backends.base import Backend


def backend_named(name: str) -> Backend:
    service: Backend = import_module(f"{__name__}.{name}").BACKEND
    return service
