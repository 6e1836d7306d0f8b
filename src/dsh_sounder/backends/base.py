"""What a backend declares about itself."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import httpx2

from dsh_sounder.backends.connection import Connection
from dsh_sounder.messages import Message
from dsh_sounder.models import Query, Reply

if TYPE_CHECKING:
    from dsh_sounder.settings import BackendSettings


@dataclass(frozen=True)
class Backend:
    label: str  # as messages name it
    endpoint: str
    search: Callable[[Query, Connection], Awaitable[Reply]]  # raises a BackendError
    key_name: str | None = None  # the default credential
    key_optional: bool = False  # it also answers without a key, and then costs nothing
    paid: bool = False  # a call with a key may be billed
    key_url: str | None = None  # where its keys are issued
    in_flight: int = 8  # requests at once
    per_second: float | None = None  # its allowance, where `requestsPerSecond` sets none
    max_results: int | None = None  # the most that one request may ask for; None if it takes no count
    paging: bool = False  # it honours `Query.service_page`
    former_endpoints: tuple[str, ...] = ()  # earlier default addresses, whose calls still count
    # The URL to call for a configured address. By default, a bare origin gets the path of `endpoint`.
    locate: Callable[[httpx2.URL, "BackendSettings"], httpx2.URL] | None = None

    def unmet(self, query: Query) -> tuple[Message, ...]:
        """A note for each option of `query` that is neither sent to this service nor enforced afterwards."""
        return ()
