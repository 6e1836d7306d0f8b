"""What a blocked network costs `keyless`: `python -m benchmarks.keyless`.

Default settings, a Chinese query, and imitations behind a loopback proxy, over real sockets and TLS. Every
service that answers takes 300 ms. Each search is a new Sounder on the same state, as one-shot commands are.
"""

import asyncio
import os
import statistics
import tempfile
import time
from pathlib import Path

from aiohttp import web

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


def one_round(*, blocked: bool) -> list[float]:
    with tempfile.TemporaryDirectory() as folder, Distant(Path(folder)) as public:
        os.environ |= {"DSH_SOUNDER_STATE_DIR": folder, "DSH_HOME": folder}
        for source in public.sources.values():
            source.results = lambda query: pages(query, "s.example")
            public.silent |= set(source.hosts) if blocked and source is not public.bing else set()
        return [asyncio.run(timed(public, f"高铁 退票 {number}")) for number in range(SEARCHES)]


def main() -> None:
    os.environ.pop("SEARXNG_BASE_URL", None)
    rounds = [{blocked: one_round(blocked=blocked) for blocked in (False, True)} for _ in range(ROUNDS)]
    print("| Network | First search, median (worst) | Later searches, median (worst) |\n|---|---|---|")
    for blocked, name in ((False, "Every host answers"), (True, "Every host but Bing is silent")):
        first = [each[blocked][0] for each in rounds]
        later = [seconds for each in rounds for seconds in each[blocked][1:]]
        cells = (f"{statistics.median(it) * 1000:.0f} ms ({max(it) * 1000:.0f})" for it in (first, later))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
