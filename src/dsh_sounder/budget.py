"""One tool call's time, from which each stage's deadline follows, and the bridge's.

DSH ends a call after 60 s, and the model then learns nothing of the cause. So everything here ends earlier.
"""

import asyncio

_DSH_SECONDS = 60.0
_CALL_SECONDS = _DSH_SECONDS - 3
_AFTER_SEARCH_SECONDS = 5.0  # for the reranker, and for presenting

BRIDGE_SECONDS = {
    "setUp": _DSH_SECONDS - 25,  # the wait for a worker that is being set up, which leaves time to search
    "answer": _DSH_SECONDS - 2,  # past this, the worker has hung
    "cancel": 3.0,  # likewise, if it does not confirm a cancel
    "plan": 2.0,  # at exit, for a plan to end and be booked
    "exit": 1.0,
}


class Budget:
    """Deadlines are by the event loop's clock."""

    def __init__(self, spent: float = 0, reading: float = 0) -> None:
        """`spent` has gone before the call arrived. `reading` is kept back for pages."""
        self.now = asyncio.get_running_loop().time
        self.started = self.now()
        self.ends = self.started + _CALL_SECONDS - spent
        share = self.ends - self.started - _AFTER_SEARCH_SECONDS
        self.search_ends = self.started + share - min(reading, share / 2)

    def search_left(self, at_most: float = float("inf")) -> float:
        return max(0, min(at_most, self.search_ends - self.now()))
