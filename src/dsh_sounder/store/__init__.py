"""Where counts, pacing, results and health are kept."""

from dsh_sounder.store.memory import MemoryCache, MemoryPacing
from dsh_sounder.store.protocols import Store
from dsh_sounder.store.state import LocalState


def local_store() -> Store:
    """Counts and health in a file that this machine's processes share, and the rest in memory."""
    state = LocalState()
    return Store(state, MemoryPacing(), MemoryCache(), state)
