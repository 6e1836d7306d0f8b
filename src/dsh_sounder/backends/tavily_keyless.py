"""Tavily without an account: https://docs.tavily.com/documentation/keyless"""

from dsh_sounder.backends import tavily
from dsh_sounder.backends.base import Backend
from dsh_sounder.backends.connection import Connection
from dsh_sounder.backends.http_errors import Refusal
from dsh_sounder.backends.json_api import call
from dsh_sounder.errors import BackendError, RateLimited
from dsh_sounder.models import Query, Reply


def classify(refusal: Refusal) -> type[BackendError] | None:
    """The cap is known by its body, which says when it lifts. Its status is not documented."""
    return RateLimited if refusal.code and refusal.wait is not None else None


async def search(query: Query, connection: Connection) -> Reply:
    headers = {"X-Tavily-Access-Mode": "keyless"}
    return tavily.read(await call(connection, "POST", headers, tavily.request(query), classify))


BACKEND = Backend("Tavily (keyless)", tavily.BACKEND.endpoint, search)
