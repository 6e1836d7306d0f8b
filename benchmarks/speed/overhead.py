"""Scenarios with an instant server, in which all the time is the client's own."""

import asyncio
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path

import psutil

from benchmarks.speed import world
from benchmarks.speed.contestants import (
    Api,
    Cli,
    Contestant,
    McpSearxng,
    OurMcp,
    WebSearchPlus,
    Worker,
)
from benchmarks.speed.report import Report, print_table
from testbed.dsh import Dsh
from testbed.model import ScriptedModel, search

KINDS = (Api, Worker, OurMcp, McpSearxng, WebSearchPlus)
SIZES = (30, 300)
OPERATORS = ("", "after:2026-01-31", "lang:en", "category:news", "filetype:html", "site:example", "page:2")


async def _milliseconds(contestant: Contestant, query: str) -> float:
    started = time.perf_counter()
    urls = await contestant.call([query])
    elapsed = time.perf_counter() - started
    if not urls:
        raise RuntimeError(f"{contestant.name} found nothing")
    return elapsed * 1e3


async def _warm_medians(url: str, seed: int) -> dict[str, tuple[float, float]]:
    """A new query and its repeat. Contestants take turns in blocks, so that a slow spell hits all alike."""
    times: dict[str, list[tuple[float, float]]] = {kind.name: [] for kind in KINDS}
    queries = world.queries(330, seed)
    async with AsyncExitStack() as stack:
        contestants = [await stack.enter_async_context(kind([url])) for kind in KINDS]
        for start in range(0, len(queries), 30):
            for it in contestants:
                times[it.name] += [
                    (await _milliseconds(it, q), await _milliseconds(it, q))
                    for q in queries[start : start + 30]
                ]
    return {
        name: tuple(map(statistics.median, zip(*pairs[30:], strict=True))) for name, pairs in times.items()
    }


def _through_dsh(url: str | None, seed: int, operators: Sequence[str] = ("",)) -> list[float]:
    """From the model's tool call to its next request. With no URL, DSH's own provider, answered at once."""
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        dsh = Dsh(Path(folder), model)
        if url:
            dsh.env["DSH_SOUNDER_PYTHON"] = sys.executable
            dsh.install("sdk", "--endpoint", url)
        with dsh.sdk() as sdk:
            asked = zip(world.queries(35 * len(operators), seed), operators * 35, strict=True)
            tasks = [sdk.run(search(f"{query} {operator}")) for query, operator in asked]
        if not all(task.results[0].urls for task in tasks):
            raise RuntimeError("a search through DSH failed")
        turns = [call.request for call in model.calls("agent")][10 * len(operators) :]
    waits = [after.started - call.finished for call, after in zip(turns[::2], turns[1::2], strict=True)]
    return [statistics.median(waits[at :: len(operators)]) * 1e3 for at in range(len(operators))]


async def instant(report: Report, seed: int) -> None:
    medians, cli, dsh = {}, {}, {}
    for size in SIZES:
        with world.instant_server(size) as url:
            medians[size] = await _warm_medians(url, seed)
            cli[size] = statistics.median(
                [await _milliseconds(Cli([url]), q) for q in world.queries(9, seed)]
            )
            [dsh[size]] = await asyncio.to_thread(_through_dsh, url, seed)
    usual, [official] = medians[SIZES[0]], await asyncio.to_thread(_through_dsh, None, seed)
    rows = [
        (name, *(f"{medians[size][name][0]:.2f}" for size in SIZES), f"{usual[name][1]:.2f}")
        for name in usual
    ]
    rows += [
        ("command line, whole process", *(f"{cli[size]:.0f}" for size in SIZES), ""),
        ("real DSH, whole tool call", *(f"{dsh[size]:.0f}" for size in SIZES), ""),
        ("real DSH, its own provider", f"{official:.0f}", "", ""),
    ]
    print_table("Instant server, median ms", ("", "30 results", "300 results", "A repeat"), rows)


async def options(report: Report, seed: int) -> None:
    """Each operator through each interface. The instant server gives every request the same results."""
    kinds, times = (Api, Worker, OurMcp), {operator: defaultdict(list) for operator in OPERATORS}
    with world.instant_server(SIZES[0]) as url:
        async with AsyncExitStack() as stack:
            contestants = [await stack.enter_async_context(kind([url])) for kind in kinds] + [Cli([url])]
            # Operators take turns, so that a slow spell hits all alike.
            queries = iter(world.queries(1000 * len(OPERATORS), seed))
            for it in contestants:
                for operator in OPERATORS * (9 if it.name == Cli.name else 200):
                    query = f"{next(queries)} {operator}".strip()
                    times[operator][it.name].append(await _milliseconds(it, query))
        dsh = await asyncio.to_thread(_through_dsh, url, seed, OPERATORS)
    rows = [
        (
            operator or "none",
            *(f"{statistics.median(it):.1f}" for it in times[operator].values()),
            f"{took:.0f}",
        )
        for operator, took in zip(OPERATORS, dsh, strict=True)
    ]
    print_table("Operators, median ms", ("", *(it.name for it in contestants), "real DSH"), rows)


async def start(report: Report, seed: int) -> None:
    samples: dict[str, list[tuple[float, float]]] = {}
    with world.instant_server(SIZES[0]) as url:
        for query in world.queries(9, seed):
            for kind in (Worker, OurMcp, McpSearxng, WebSearchPlus):
                started = time.perf_counter()
                async with kind([url]) as it:
                    await _milliseconds(it, query)
                    elapsed = (time.perf_counter() - started) * 1e3
                    megabytes = psutil.Process(it.process.pid).memory_info().rss / 2**20
                samples.setdefault(kind.name, []).append((elapsed, megabytes))
    medians = {name: [*map(statistics.median, zip(*pairs, strict=True))] for name, pairs in samples.items()}
    rows = [(name, f"{elapsed:.0f}", f"{megabytes:.0f}") for name, (elapsed, megabytes) in medians.items()]
    print_table("Start to first result", ("", "ms", "Memory, MB"), rows)
