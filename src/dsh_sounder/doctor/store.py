"""The shared store: whether it answers, and whether it would keep a cap through a crash."""

from dsh_sounder.doctor.findings import Finding
from dsh_sounder.messages import say
from dsh_sounder.store.protocols import Store, StoreUnavailable


async def check_store(store: Store) -> list[Finding]:
    """After the login. Only a warning here: a capped backend that it stops fails in its own section."""
    if not store.remote:
        return []
    try:
        risks = await store.remote.risks()
    except StoreUnavailable as error:
        return [Finding("store", "warn", error.message, say("shared_store.down"))]
    fine = Finding("store", "ok", say("shared_store.fine", place=store.remote.place))
    return [fine, *(Finding("store", "warn", risk) for risk in risks)]
