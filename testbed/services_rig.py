"""One backend and its imitation, ready to search through the public API."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from dsh_sounder import SearchResult, Settings, Sounder
from testbed import faults
from testbed.fake_searxng import FakeSearxng
from testbed.services import HOSTED
from testbed.services.base import Result
from testbed.services_proxy import PublicServices

# The members of `keyless` that are not also asked by name, each with its imitation.
KEYLESS = {"tavily_keyless": "tavily", "parallel_keyless": "parallel", "bing": "bing"}

PAGE = {
    "url": "https://docs.example/lists?id=1&view=a%26b",
    "title": "List<int> & 泛型 lists",
    "content": 'A List<int> holds "whole" numbers & 整数.',
    "publishedDate": "2026-02-12T09:30:00+00:00",
}
OTHER = {"url": "https://blog.example/lists", "title": "More on lists", "content": "Lists can grow."}


@contextlib.contextmanager
def rigged(name: str, folder: Path) -> Iterator[SimpleNamespace]:
    """A member of `keyless` is reached by blocking the rest."""
    with contextlib.ExitStack() as stack:
        if name in KEYLESS:
            public = stack.enter_context(PublicServices(folder))
            server, values = public.sources[KEYLESS[name]], {"backend": "keyless", **public.settings}
            for source in public.sources.values():
                source.fault = None if source is server else faults.status(403)
        else:
            server = stack.enter_context(HOSTED.get(name, FakeSearxng)())
            values = {"backend": name, "endpoint": server.url}

        def serve(*results: Result) -> None:
            (server.engines[0] if name == "searxng" else server).results = results

        async def search(
            query: str = "lists", options: dict[str, Any] | None = None, **more: Any
        ) -> SearchResult:
            async with Sounder(Settings(**values | more)) as sounder:
                return await sounder.search(query, **options or {})

        serve(PAGE, OTHER)
        yield SimpleNamespace(
            name=name, source=KEYLESS.get(name, name), server=server, serve=serve, search=search
        )
