"""Time that holds when the clock is set back, or the machine sleeps."""

import time


def pending(until: float, term: float) -> bool:
    """Whether a stored `time.time()` is still ahead. One more than `term` ahead comes from a wrong clock."""
    return 0 < until - time.time() <= term + 1
