"""Scenarios in which the time goes to waiting for servers and the model."""

import asyncio
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial

from benchmarks.speed import world
from benchmarks.speed.contestants import Api, Contestant, McpSearxng, OurMcp, Plain, WebSearchPlus
from benchmarks.speed.report import Report, print_table
from benchmarks.speed.trial import Calls, Outcome, grouped, trial
from testbed import faults, searx

ALL = (OurMcp, Api, McpSearxng, WebSearchPlus)


async def _side_by_side(
    report: Report, title: str, calls: Calls, kinds: Sequence[type[Contestant]] = ALL, **options: object
) -> dict[str, Outcome]:
    """One contestant at a time, so that none starts its processes while another is being timed."""
    got = {kind.name: await trial(kind, calls, **options) for kind in kinds}
    rival = got[McpSearxng.name]
    rows = [
        (
            name,
            *(
                f"{it.percentile(p) * 1e3:.0f} ({it.percentile(p) / rival.percentile(p):.3f})"
                for p in (50, 95)
            ),
            f"{sum(map(bool, it.urls.values())) / len(it.urls):.0%}",
            f"{it.kept(rival):.0%}",
            it.requests,
            it.model_calls,
        )
        for name, it in got.items()
    ]
    head = "", "p50 ms (of mcp-searxng's)", "p95 ms", "Answered", "Its top 8 kept", "Requests", "Model calls"
    print_table(title, head, rows)
    report.bars.append((title, McpSearxng.name, rival.percentile(50), got[kinds[0].name].percentile(50)))
    return got


async def mixed(report: Report, seed: int) -> None:
    for size, words in ((1, "one"), (4, "four")):
        calls = grouped(world.queries((240 if size == 1 else 160) * size, seed, questions=True), size)
        await _side_by_side(report, f"Mixed queries, {words} to a call", calls)


async def misspelt(report: Report, seed: int) -> None:
    """Where planning runs, and so where we wait longest."""
    calls = grouped([world.misspelt(query) for query in world.queries(48, seed)], 1)
    await _side_by_side(report, "Queries that find nothing as typed", calls, (Api, McpSearxng))


async def dead(report: Report, seed: int) -> None:
    """SearXNG itself leaves an engine out for 5 s after it has timed out."""
    for pause, count, words in ((0, 160, "back to back"), (5, 80, "5 s apart")):
        await _side_by_side(
            report,
            f"One engine dead, searches {words}",
            grouped(world.queries(count, seed), 1),
            (OurMcp, McpSearxng),
            servers=lambda: [world.instance(stalled="charlie", suspension=5)],
            pause=pause,
        )


async def silent(report: Report, seed: int) -> None:
    calls = grouped(world.queries(96, seed), 1)
    servers: Callable = lambda: [world.instance(fault=faults.silence), world.instance()]  # noqa: E731
    title = "First instance silent, second healthy"
    got = await _side_by_side(report, title, calls, (OurMcp, McpSearxng), servers=servers)
    first = {name: statistics.median(it.seconds[call] for call in calls[:8]) for name, it in got.items()}
    report.add(
        f"{title}: the first call", ", ".join(f"{name} {it * 1e3:.0f} ms" for name, it in first.items())
    )


async def healthy(report: Report, seed: int) -> None:
    compare = partial(
        _side_by_side, kinds=(OurMcp, McpSearxng), servers=lambda: [world.instance(), world.instance()]
    )
    await compare(report, "Two healthy instances, four to a call", grouped(world.queries(640, seed), 4))


async def calibration(report: Report, seed: int) -> None:
    """The same engine delays, played by the fake server and by real searx."""
    if not searx.installed():
        print("\nThe fake server's timing is unchecked, because searx is not installed.")
        return

    async def timed(client: Plain, query: str) -> float:
        started = time.monotonic()
        await client.search(query)
        return time.monotonic() - started

    with world.instance() as fake, searx.Searx(world.MEDIANS, timeout=3) as real:
        async with Plain([fake.url]) as on_fake, Plain([real.url]) as on_real:
            pairs = []
            for query in world.queries(30, seed):
                real.delays |= {engine: world.latency(engine, query) for engine in world.MEDIANS}
                pairs.append(await asyncio.gather(timed(on_fake, query), timed(on_real, query)))
    medians = [statistics.median(times) * 1e3 for times in zip(*pairs, strict=True)]
    report.add("The fake server beside real searx", "p50 {:.0f} ms against {:.0f} ms".format(*medians))
