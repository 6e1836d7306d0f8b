"""Whether DSH's own `web_fetch` can read anything from this network."""

import asyncio
from contextlib import suppress

from dsh_sounder.doctor.findings import Finding
from dsh_sounder.dsh.profile.profiles import Entry, Profile
from dsh_sounder.dsh.profile.providers import FETCH, STOCK
from dsh_sounder.messages import say
from dsh_sounder.net.proxies import proxy_variables
from dsh_sounder.pages.document import PageError
from dsh_sounder.pages.guard import FAKE_IP, resolve

PROBE = "example.com"  # it is only looked up, and a fake-IP proxy answers at once
LOOKUP_SECONDS = 1


async def check_fetch(profile: Profile) -> list[Finding]:
    """DSH refuses fake IPs as private, unless a proxy variable spares it the look-up."""
    if profile.entries().get("web", Entry()).config.get(FETCH) != STOCK[FETCH] or any(proxy_variables()):
        return []
    with suppress(PageError, TimeoutError):
        if any(it in FAKE_IP for it in await asyncio.wait_for(resolve(PROBE), LOOKUP_SECONDS)):
            fix = say("doctor_dsh.use_our_fetch", profile=profile.name)
            return [Finding("tools", "warn", say("doctor_dsh.fake_ip"), fix)]
    return []
