"""Results in memory, and one request for identical searches in flight."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from cachetools import TLRUCache

from dsh_sounder.concurrency import Tasks
from dsh_sounder.models import Hit

CACHE_CHARACTERS = 3_000_000


class Cacheable(Protocol):
    @property
    def expires(self) -> float:
        """By `time.time`, which also runs while a laptop sleeps. 0 for what must not be kept."""

    @property
    def size(self) -> int: ...


V = TypeVar("V", bound=Cacheable)
T = TypeVar("T")


def size_of(hits: Iterable[Hit], texts: Iterable[str]) -> int:
    return (
        1000 + sum(map(len, texts)) + sum(300 + len(it.url) + len(it.title) + len(it.snippet) for it in hits)
    )


class Cache(Generic[V]):
    def __init__(self) -> None:
        self._values: TLRUCache[Hashable, V] = TLRUCache(
            CACHE_CHARACTERS, lambda _key, value, _now: value.expires, time.time, lambda value: value.size
        )

    def get(self, key: Hashable) -> V | None:
        return self._values.get(key)

    def put(self, key: Hashable, value: V) -> None:
        if value.expires > time.time():
            with suppress(ValueError):  # larger than the whole cache
                self._values[key] = value


@dataclass(slots=True)
class _Flight(Generic[T]):
    task: asyncio.Task[T]
    callers: int = 0


class SharedFlights(Generic[T]):
    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._flights: dict[Hashable, _Flight[T]] = {}

    async def join(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """The work is cancelled only when its last caller leaves."""
        flight = self._flights.get(key)
        if flight is None or flight.task.done():
            flight = self._flights[key] = _Flight(self._tasks.start(work()))
        flight.callers += 1
        try:
            return await asyncio.shield(flight.task)
        finally:
            flight.callers -= 1
            if not flight.callers:
                flight.task.cancel()
                if self._flights.get(key) is flight:
                    del self._flights[key]
