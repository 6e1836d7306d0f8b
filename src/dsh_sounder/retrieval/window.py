"""How many requests one backend gets at once: a fixed few for one user, and what it has room for in a team.

A backend that is sent more than it can serve queues the rest, which shows as latency. So a team's window
starts wide, and follows the latency at each load, against the latency at a load that any backend can bear.
"""

import asyncio
import math
from collections import deque
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from statistics import median

from dsh_sounder.concurrency import PrioritySemaphore
from dsh_sounder.errors import Busy
from dsh_sounder.messages import say

WIDEST = 1024
LONGEST_QUEUE_SECONDS = 30
_OPENING = 256  # nobody waits for a backend that has shown no queue
_BOLD, _WARY, _WARY_SECONDS = 8, 2, 60  # the most that one step widens, and that soon after a queue was seen
_NO_QUEUE, _QUEUE, _NOISE_SECONDS = 1.3, 1.6, 0.1  # latency, as a multiple of the usual


class Window:
    def __init__(self, size: int, timeout: float, *, fixed: bool) -> None:
        self._slots = PrioritySemaphore(size)
        self._least = size
        self._timeout = timeout
        self._fixed = fixed
        self._shared = False
        self._load = 0
        self._unloaded: deque[float] = deque(maxlen=15)  # latencies
        self._loaded: list[tuple[int, float]] = []  # loads and latencies, since the last verdict
        self._wary_until = -math.inf
        self._gaps: deque[float] = deque(maxlen=64)  # between the turns of those who queue
        self._freed_at: float | None = None  # when a slot was last handed on, if someone was waiting for it

    @property
    def size(self) -> int:
        return self._slots.size

    def share(self) -> None:
        """For a server: the size adapts, and a long queue is refused."""
        self._shared = True
        self._slots.resize(self._least if self._fixed else _OPENING)

    @asynccontextmanager
    async def slot(self, priority: int) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            try:
                if self._shared and self._expected_wait() > LONGEST_QUEUE_SECONDS:
                    raise TimeoutError
                async with asyncio.timeout(LONGEST_QUEUE_SECONDS if self._shared else None):
                    await held.enter_async_context(self._slots.slot(priority))
            except TimeoutError:
                raise Busy(say("retrieval.busy"), say("retrieval.busy_fix")) from None
            try:
                yield
            finally:
                if self._freed_at is not None:
                    self._gaps.append(_now() - self._freed_at)
                self._freed_at = _now() if self._slots.queued else None

    def sent(self) -> int:
        """A request has left. Gives the load that it meets, itself included."""
        self._load += 1
        return self._load

    def ended(self) -> None:
        self._load -= 1

    def learn(self, load: int, seconds: float | None) -> None:
        """`seconds` is None for a failure."""
        if self._fixed or not self._shared:
            return
        if load <= self._least and seconds is not None:
            self._unloaded.append(seconds)
        if self._least <= load <= self.size:
            self._loaded.append((load, math.inf if seconds is None else seconds))
        if self._unloaded and len(self._loaded) >= max(4, load // 4):
            loads, latencies = zip(*self._loaded, strict=True)
            self._loaded.clear()
            self._resize(median(loads), median(latencies), median(self._unloaded))

    def _resize(self, load: float, latency: float, usual: float) -> None:
        if latency > _QUEUE * usual + _NOISE_SECONDS:
            self._wary_until = _now() + _WARY_SECONDS
            self._slots.resize(max(self._least, int(load * max(usual / latency, 0.5))))
        elif latency < _NO_QUEUE * usual + _NOISE_SECONDS:
            # Even if this load was all that it can serve, the wider window is answered in half the timeout.
            safe = self._timeout / 2 / max(latency, usual, 0.001)
            wary = _now() < self._wary_until
            wider = min(int(load * min(safe, _WARY if wary else _BOLD)), WIDEST)
            if wider > self.size and not wary:
                self._gaps.clear()
            self._slots.resize(max(wider, self.size))

    def _expected_wait(self) -> float:
        """Unknown, and so 0, while the window may still be opening."""
        if not self._slots.queued or len(self._gaps) < 24:
            return 0
        return self._slots.ahead() * sum(self._gaps) / len(self._gaps)


def _now() -> float:
    return asyncio.get_running_loop().time()
