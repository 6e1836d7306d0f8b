"""What a blocked network costs `keyless`.

Default settings, a Chinese query, and imitations behind a loopback proxy, over real sockets and TLS. Every
service that answers takes 300 ms. Each search is a new Sounder on the same state, as one-shot commands are.
"""

import asyncio
import os
import statistics
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from aiohttp import web

from benchmarks.speed.report import Report, print_table
from dsh_sounder import Settings, Sounder
from testbed.clock import pages
from testbed.services_proxy import PublicServices

LATENCY = 0.3
ROUNDS, SEARCHES = 5, 6


class Distant(PublicServices):
    async def handle(self, request: web.Request) -> web.StreamResponse:
        await asyncio.sleep(LATENCY)
        return await super().handle(request)


async def timed(public: PublicServices, query: str) -> float:
    async with Sounder(Settings.parse(public.settings)) as sounder:
        started = time.perf_counter()
        if not (await sounder.search(query)).sources:
            raise SystemExit("a search found nothing")
        return time.perf_counter() - started


async def one_round(*, blocked: bool) -> list[float]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Distant(Path(folder)) as public,
        patch.dict(os.environ, DSH_SOUNDER_STATE_DIR=folder),
    ):
        for source in public.sources.values():
            source.results = lambda query: pages(query, "s.example")
            public.silent |= set(source.hosts) if blocked and source is not public.bing else set()
        return [await timed(public, f"高铁 退票 {number}") for number in range(SEARCHES)]


async def keyless(report: Report, seed: int) -> None:
    rounds = [{blocked: await one_round(blocked=blocked) for blocked in (False, True)} for _ in range(ROUNDS)]
    rows = []
    for blocked, name in ((False, "Every host answers"), (True, "Every host but Bing is silent")):
        first = [each[blocked][0] for each in rounds]
        later = [seconds for each in rounds for seconds in each[blocked][1:]]
        rows.append(
            (name, *(f"{statistics.median(it) * 1e3:.0f} ({max(it) * 1e3:.0f})" for it in (first, later)))
        )
    print_table("`keyless`, median ms (worst)", ("", "First search", "Later searches"), rows)
