"""The time that passages add to a search, and how long they hold the event loop."""

import asyncio
import time
from pydoc_data.topics import topics
from statistics import median

from benchmarks.passages.stage import Result, Stage, snippets, stage
from dsh_sounder import Settings, Sounder
from testbed.sites import page, unreadable

TARGET_SECONDS = Settings().page_timeout_ms / 1000 + 0.5
ROUNDS = 2
QUERY = "how is an exception raised and handled"
_SNIPPET = f"An engine's snippet on {QUERY}."


async def _timed(sounder: Sounder) -> tuple[float, float, int]:
    """One search's time, the longest that another task had to wait meanwhile, and the pages read."""
    started, stall = time.perf_counter(), 0.0
    search = asyncio.create_task(snippets(sounder, QUERY))
    while not search.done():
        before = time.perf_counter()
        await asyncio.wait([search], timeout=0.002)
        stall = max(stall, time.perf_counter() - before)
    return time.perf_counter() - started, stall, sum(text != _SNIPPET for text in search.result())


async def _row(web: Stage, name: str) -> float:
    cold, warm, stalls, read = [], [], [], []
    for _ in range(ROUNDS):
        async with web.sounder(maxResults=20) as plain, web.sounder(maxResults=20, passages=20) as reading:
            without = min([(await _timed(plain))[0] for _ in range(2)])
            for times in (cold, warm):
                seconds, stall, pages = await _timed(reading)
                times.append(seconds - without)
                stalls.append(stall)
                read.append(pages)
    worst = max(cold + warm)
    print(
        f"| {name} | {median(cold):.2f} s | {median(warm):.2f} s | {worst:.2f} s "
        f"| {max(stalls) * 1000:.0f} ms | {min(read)}-{max(read)} |"
    )
    return worst


async def report() -> bool:
    ordinary = page(*topics["compound"][:20_000].split("\n\n"))
    long = page(*"\n\n".join(topics.values())[:300_000].split("\n\n"))
    hostile = unreadable(QUERY)
    cases = {
        "8 ordinary": [ordinary] * 8,
        "4 ordinary and 1 silent": [*[ordinary] * 4, hostile["silent"]],
        "20 of 300,000 characters": [long] * 20,
        f"{len(hostile)} hostile kinds, then 4 ordinary": [*hostile.values(), *[ordinary] * 4],
        "20 silent": [hostile["silent"]] * 20,
        "20 gzip bombs": [hostile["gzip bomb"]] * 20,
        "20 hard to extract": [hostile["hard to extract"]] * 20,
    }
    print(f"\nAdded time, {ROUNDS} rounds (target: at most {TARGET_SECONDS} s)")
    print("| Pages | First search | Next search | Worst | Longest stall | Pages read |\n" + "|---" * 6 + "|")
    worst = []
    with stage() as web:
        for name, pages in cases.items():
            web.show([Result(handler, f"Page {rank}", _SNIPPET) for rank, handler in enumerate(pages)])
            worst.append(await _row(web, name))
    return max(worst) <= TARGET_SECONDS
