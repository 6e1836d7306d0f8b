"""What a backend is given for one search. Deadlines, pacing and health live in retrieval."""

from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import httpx2

from dsh_sounder.errors import Unavailable
from dsh_sounder.net.http import Http, Response
from dsh_sounder.net.routes import shown
from dsh_sounder.settings import BackendSettings
from dsh_sounder.text.cleaning import redact


@dataclass(slots=True)
class Connection:
    """One search's way to one configured backend."""

    settings: BackendSettings
    endpoint: httpx2.URL  # without its login, which is among `headers`
    http: Http
    timeout: float  # seconds; enforced by the caller, and given here for libraries that cannot be cancelled
    key: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)  # the user's own, which win over a backend's
    secrets: tuple[str, ...] = ()
    memory: dict[str, Any] = field(default_factory=dict)  # JSON facts about the server, kept between runs
    # Runs a further search of this backend off the critical path, paced and counted like any other.
    later: Callable[[Callable[["Connection"], Coroutine[Any, Any, object]]], None] = lambda _: None
    count: Callable[[], Awaitable[None]] | None = None  # for each request after the first, which is counted
    last: Response | None = None

    async def send(
        self,
        method: str,
        url: httpx2.URL | str | None = None,
        *,
        params: Mapping[str, str | int] | None = None,
        body: object = None,
        form: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Response:
        merged = {name.lower(): value for name, value in (*(headers or {}).items(), *self.headers.items())}
        if self.last and self.count:
            await self.count()
        self.last = await self.http.send(
            method,
            url or self.endpoint,
            params=params,
            body=body,
            form=form,
            headers=merged,
            before_resend=self.count,
        )
        # Now, before a backend shortens an echo beyond recognition. In results, a short password is a word.
        secrets = [secret for secret in self.secrets if self.last.status >= 400 or len(secret) >= 12]
        self.last = replace(self.last, text=redact(self.last.text, secrets))
        return self.last


def redirected(target: httpx2.URL) -> Unavailable:
    return Unavailable(
        f"redirected to {shown(target)}, which was not followed",
        "If that is the search service, put it in `endpoint`. If it is a login page, log in with `headers`.",
    )
