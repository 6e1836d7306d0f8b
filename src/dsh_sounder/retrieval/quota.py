"""Counting one backend's calls, and holding them to `monthlyLimit`."""

from msgspec import Struct

from dsh_sounder.errors import OutOfCredit, Unavailable
from dsh_sounder.retrieval.state import State, StateUnavailable
from dsh_sounder.retrieval.usage import Account, this_month
from dsh_sounder.settings.resolve import BackendConfig


class _Reached(Struct):
    month: str = ""
    limit: int = 0


class Meter:
    def __init__(self, entry: BackendConfig, state: State) -> None:
        self._limit = entry.settings.monthly_limit
        self._state = state
        self._account = Account("backend", *entry.account)
        self._record = " ".join(("cap", *entry.account))

    @property
    def exhausted(self) -> bool:
        """A hint that saves planning for a search that cannot be sent. `count` alone decides."""
        reached = self._state.record(self._record, _Reached)
        return (reached.month, reached.limit) == (this_month(), self._limit)

    async def count(self) -> None:
        """Before each call. Raises if the call must not be made."""
        if self._limit is None:
            self._state.count(self._account)
            return
        try:
            allowed = await self._state.spend(self._account, self._limit)
        except StateUnavailable as error:
            raise Unavailable(
                f"was not called, because its count for `monthlyLimit` cannot be kept ({error})",
                "Repair or delete that file, or point DSH_SOUNDER_STATE_DIR at a writable folder.",
            ) from None
        if not allowed:
            reached = self._state.edit(self._record, _Reached)
            reached.month, reached.limit = this_month(), self._limit
            raise OutOfCredit(
                f"was not called, because its `monthlyLimit` of {self._limit} calls is reached",
                "Raise the limit, add another backend, or wait for next month (UTC).",
            )
