"""The registry. A backend is a module here that exports `BACKEND`, and its name in the list below.

A module is imported only when its backend is used, so the settings can import this list for nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Literal, get_args

if TYPE_CHECKING:
    from dsh_sounder.backends.base import Backend

# What `backend:` may name, in the order of the form and the manual.
RegisteredName = Literal[
    "searxng",
    "tavily",
    "brave",
    "bocha",
    "serper",
    "exa",
    "deepseek",
    "zhipu",
    "baidu",
    "doubao",
    "anysearch",
    "keenable",
    "parallel",
    "custom",
]
REGISTERED: tuple[RegisteredName, ...] = get_args(RegisteredName)


def backend_named(name: str) -> "Backend":
    """A registered backend, or one of those behind `keyless`."""
    backend: Backend = import_module(f"{__name__}.{name}").BACKEND
    return backend
