"""Scenarios with faults and load."""

import asyncio
import gc
import os
import random
from contextlib import suppress

import psutil

from benchmarks.speed import world
from benchmarks.speed.contestants import Api, Worker
from benchmarks.speed.report import Report
from dsh_sounder import SearchError
from testbed import faults
from testbed.fake_searxng import Engine, FakeSearxng

_ALL_ENGINES_FAILED = {"results": [], "unresponsive_engines": [["alpha", "CAPTCHA"]]}
_FAULTS = (
    *(faults.status(code) for code in (429, 500, 502)),
    *(faults.login_page, faults.broken_json, faults.reset, faults.silence, faults.stall, _ALL_ENGINES_FAILED),
)


async def flaky(report: Report, seed: int) -> None:
    """Forty fresh pairs of servers, since one sick server would rest through most of a single run."""
    chance, queries = random.Random(seed), world.queries(1000, seed)
    answered = empty = injected = 0

    def sometimes_fail(_: object) -> object:
        nonlocal injected
        fails = chance.random() < 0.3
        injected += fails
        return chance.choice(_FAULTS) if fails else None

    for start in range(0, len(queries), 25):
        with FakeSearxng(hook=sometimes_fail) as sick, FakeSearxng() as well:
            async with Api([sick.url, well.url]) as sounder:
                for query in queries[start : start + 25]:
                    with suppress(SearchError):
                        found = bool(await sounder.call([query]))
                        answered, empty = answered + found, empty + (not found)
    report.add(
        "One of two instances fails 30% of requests, in nine ways",
        f"{answered:,} of 1,000 answered, through {injected} faults; {empty} falsely empty",
    )


async def load(report: Report, seed: int) -> None:
    def own_pages(query: str) -> list[dict[str, str]]:
        return [{"url": f"https://a.example/{query.replace(' ', '-')}/{n}", "title": query} for n in range(5)]

    queries = world.queries(64, seed)
    with FakeSearxng(
        [Engine("alpha", lambda query: world.latency("alpha", query) / 10, results=own_pages)]
    ) as server:
        async with Worker([server.url]) as worker:
            replies = await asyncio.gather(*(worker.call([query]) for query in queries))
    right = sum(
        urls == [page["url"] for page in own_pages(q)] for q, urls in zip(queries, replies, strict=True)
    )
    report.add("64 searches at once", f"{right} right")

    queries, samples = world.queries(10_000, seed), []
    with world.instant_server(30) as url:
        async with Worker([url]) as worker, Api([url]) as api:
            process = psutil.Process(worker.process.pid)
            for number, query in enumerate(queries, 1):
                if not (await worker.call([query]) and await api.call([query])):
                    raise RuntimeError(f"search {number} was lost")
                if number in (1000, len(queries)):
                    gc.collect()
                    handles = process.num_handles() if os.name == "nt" else process.num_fds()
                    samples.append((process.memory_info().rss / 2**20, len(asyncio.all_tasks()), handles))
    early, late = samples
    report.add(
        "10,000 in a row: the 1,000th against the last",
        "{:.0f} to {:.0f} MB; {} to {} tasks; {} to {} open files and sockets".format(
            *(value for pair in zip(early, late, strict=True) for value in pair)
        ),
    )
