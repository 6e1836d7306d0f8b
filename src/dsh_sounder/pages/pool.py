"""Helper processes for extraction. In a thread it would hold the GIL, and could never be stopped.

`multiprocessing` would run the user's script again, and asyncio's subprocesses need a kind of loop that
Windows programs such as Jupyter do not have. So each helper is a plain subprocess, fed by its own thread.
"""

import asyncio
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, PriorityQueue
from typing import Any, TypeVar

from dsh_sounder.concurrency import in_thread, start_thread
from dsh_sounder.messages import say
from dsh_sounder.pages.document import PageError

T = TypeVar("T")

_MOST_HELPERS = 8
_MOST_STARTING = 2
_KEPT_HELPERS = 2
_IDLE_SECONDS, _SPARE_IDLE_SECONDS = 600, 5
# An ordinary page takes about 20 ms, so a queue that stands still for this long is behind a hard one.
_STALL_SECONDS = 0.1
# The parent's path is handed over whole, because the package may be on it only by insertion.
_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from dsh_sounder.pages.helper import serve; serve()"


@dataclass(order=True)
class _Order:
    """The smallest page goes first, as the hard ones are large. One with no job stops a helper."""

    size: int = 0
    job: Callable[[], Any] | None = field(default=None, compare=False)
    outcome: futures.Future[Any] = field(default_factory=futures.Future, compare=False)


@dataclass(eq=False)
class _Helper:
    process: subprocess.Popen[bytes] | None = None
    ready: bool = False


class HelperPool:
    def __init__(self, seconds: float) -> None:
        """A helper that spends more than `seconds` on one job ends itself."""
        self._seconds = seconds
        self._orders: PriorityQueue[_Order] = PriorityQueue()
        self._lock = threading.Lock()
        self._helpers: dict[_Helper, futures.Future[None]] = {}
        self._moved_at = 0.0
        self._closed = False

    def warm(self) -> None:
        self._start_helper(1)

    async def run(self, job: Callable[[], T], size: int) -> T:
        """The result of a call that can be pickled. The caller sets the deadline."""
        order = _Order(size, job)
        self._orders.put(order)
        outcome: asyncio.Future[T] = asyncio.wrap_future(order.outcome)
        try:
            self.warm()
            while not (await asyncio.wait([outcome], timeout=_STALL_SECONDS))[0]:
                waiting = not (order.outcome.running() or order.outcome.done())
                if waiting and time.monotonic() - self._moved_at > _STALL_SECONDS:
                    self._start_helper(_MOST_HELPERS)
            return outcome.result()
        finally:
            outcome.cancel()

    async def aclose(self) -> None:
        with self._lock:
            self._closed = True
            helpers = dict(self._helpers)
        for helper in helpers:
            self._orders.put(_Order())
            if helper.process:
                helper.process.kill()
        if helpers:
            await in_thread(lambda: futures.wait(helpers.values(), timeout=1))

    def _start_helper(self, most: int) -> None:
        with self._lock:
            starting = sum(not helper.ready for helper in self._helpers)
            # A slow first start means a busy machine, and a second one would only slow it further.
            may_start = _MOST_STARTING if starting < len(self._helpers) else 1
            if not self._closed and len(self._helpers) < most and starting < may_start:
                helper = _Helper()
                self._helpers[helper] = start_thread(lambda: self._attend(helper))

    def _attend(self, helper: _Helper) -> None:
        """A helper's whole life."""
        with suppress(OSError, EOFError, pickle.PickleError), _spawn() as process:
            helper.process = process
            try:
                if not self._closed:
                    self._feed(helper, process)
            finally:
                process.kill()
        with self._lock:
            del self._helpers[helper]
            while not (helper.ready or self._helpers or self._orders.empty()):
                if (outcome := self._orders.get().outcome).set_running_or_notify_cancel():
                    outcome.set_exception(PageError(say("pages.no_helper"), say("pages.reinstall")))

    def _feed(self, helper: _Helper, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        pickle.load(process.stdout)
        helper.ready = True
        while (order := self._next_order()).job:
            if process.poll() is not None:  # it died while idle, which is not this page's doing
                self._orders.put(order)
                return
            if not order.outcome.set_running_or_notify_cancel():
                continue
            self._moved_at = time.monotonic()
            reply = PageError(say("pages.too_hard"))  # unless the helper survives
            try:
                pickle.dump((order.job, self._seconds), process.stdin)
                process.stdin.flush()
                reply = pickle.load(process.stdout)
            finally:
                failed = isinstance(reply, Exception)
                (order.outcome.set_exception if failed else order.outcome.set_result)(reply)

    def _next_order(self) -> _Order:
        try:
            spare = len(self._helpers) > _KEPT_HELPERS
            return self._orders.get(timeout=_SPARE_IDLE_SECONDS if spare else _IDLE_SECONDS)
        except Empty:
            return _Order()


def _spawn() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-I", "-c", _PROGRAM, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
