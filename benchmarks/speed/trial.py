"""Running one contestant through a list of tool calls, and reading the outcome."""

import asyncio
import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from benchmarks.speed import world
from benchmarks.speed.contestants import Contestant
from testbed.fake_searxng import FakeSearxng

Calls = Sequence[tuple[str, ...]]


@dataclass
class Outcome:
    seconds: dict[tuple[str, ...], float] = field(default_factory=dict)
    urls: dict[tuple[str, ...], list[str]] = field(default_factory=dict)
    model_calls: int = 0
    requests: int = 0

    def percentile(self, percent: int) -> float:
        return statistics.quantiles(self.seconds.values(), n=100, method="inclusive")[percent - 1]

    def kept(self, reference: "Outcome") -> float:
        """The share of the reference's top 8 that is in ours."""
        shares = (
            len({*self.urls[call]} & {*urls}) / len(urls) for call, urls in reference.urls.items() if urls
        )
        return statistics.fmean(list(shares) or [1])


def grouped(queries: Sequence[str], size: int) -> Calls:
    return [tuple(queries[start : start + size]) for start in range(0, len(queries), size)]


async def trial(
    kind: type[Contestant],
    calls: Calls,
    servers: Callable[[], list[FakeSearxng]] = lambda: [world.instance()],
    *,
    pause: float = 0,
    lanes: int = 8,
) -> Outcome:
    """Calls follow one another. To save time they are split over lanes that share nothing."""
    outcome, ready = Outcome(), asyncio.Barrier(lanes)

    async def lane(own: Calls) -> None:
        with ExitStack() as stack:
            running = [stack.enter_context(server) for server in servers()]
            async with kind([server.url for server in running]) as contestant:
                await ready.wait()
                for call in own:
                    started = time.monotonic()
                    outcome.urls[call] = await contestant.call(call)
                    outcome.seconds[call] = time.monotonic() - started
                    await asyncio.sleep(pause)
                outcome.model_calls += contestant.model.calls
            outcome.requests += sum(len(server.requests) for server in running)

    await asyncio.gather(*(lane(calls[number::lanes]) for number in range(lanes)))
    return outcome
