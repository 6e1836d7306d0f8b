"""Whatever the settings, flags, .env files and patch rows: no public host unasked, and no key astray.

Every search really runs, against a transport that records the request and refuses it, so that each backend
in the list has its turn. What is allowed is worked out from the promise, and not from the code under test.
"""

import asyncio
import itertools
import json
from collections import Counter
from contextlib import suppress

import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_sounder import Sounder, SounderError
from dsh_sounder.cli.options import load
from dsh_sounder.dsh.install.installer import Installation, Request
from dsh_sounder.dsh.profile.host import ProfileHost, row_settings
from dsh_sounder.dsh.profile.profiles import Profile
from dsh_sounder.dsh.worker.host import BridgeHost
from testbed.profiles import with_sounder, write

KEYS = {name: f"planted-{name.lower()}-7c1f9a" for name in ("TAVILY_API_KEY", "BRAVE_API_KEY", "GATE")}
PAID = {"tavily": "api.tavily.com", "brave": "api.search.brave.com"}
OWN_HOSTS = {"saved.example", "flag.example", "variable.example", "127.0.0.1"}
VARIABLE = "SEARXNG_BASE_URL"


def sometimes(strategy, one_in=4):
    return st.integers(1, one_in).flatmap(lambda draw: strategy if draw == one_in else st.none())


def mapping(**choices):
    parts = [sometimes(st.sampled_from(pairs), 3) for pairs in choices.values()]
    return st.tuples(*parts).map(lambda pairs: dict(filter(None, pairs)))


NAMES = ["searxng", "tavily", "Tavily ", "brave", "keyless", "auto", "", None]
ENTRY = mapping(
    backend=[("backend", name) for name in NAMES],
    address=[
        *itertools.product(["endpoint", "baseUrl", "base_url"], ["http://saved.example"]),
        ("endpoint", ""),
    ],
    headers=[("headers", {"Authorization": "Bearer ${GATE}"}), ("headers", {"X-Team": "${GATE}"})],
    other=[("engines", []), ("requestsPerSecond", 1000), ("apiKeyEnv", "GATE")],
)
SAVED = ENTRY | st.fixed_dictionaries({"backends": st.lists(ENTRY | st.sampled_from(NAMES), max_size=3)})
FLAGS = mapping(
    backend=[("backend", name) for name in NAMES if name is not None],
    address=[("endpoint", "http://flag.example"), ("endpoint", "")],
)
ROWS = st.sampled_from(
    [
        {"id": "web-search-soundr", "config": {"endpoint": "http://saved.example"}},
        {"id": "web-search-sounder", "name": "sounder", "config": {"backend": "searxng"}},
        {"id": "web-search-sounder", "endpoint": "http://saved.example"},
        {"id": "web-search-searxng", "config": {"baseURL": "http://saved.example"}},
        {"insert": [{"id": "old", "name": "dsh-web-search-session", "disabled": True}]},
    ]
)
ENV_FILE = st.builds(
    str.encode,
    st.sampled_from([f"{VARIABLE}=http://variable.example\n", f"export {VARIABLE}=\r\n", f"{VARIABLE}: x\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)


class InsideDsh(BridgeHost):
    async def credential(self, name):
        return KEYS.get(name)


def word(value):
    return (value or "").strip().lower()


def entries_of(saved):
    listed = (saved or {}).get("backends") or [saved or {}]
    return [entry if isinstance(entry, dict) else {"backend": entry} for entry in listed]


def hosts_named_with(entry, service):
    """Where an entry says that its requests go."""
    if any(entry.get(key) for key in ("endpoint", "baseUrl", "base_url")):
        return {"saved.example"}
    return {PAID[service]} if service in PAID else {"variable.example", "127.0.0.1"}


async def requests_of(settings, host):
    sent = []

    def refuse(request):
        sent.append(request)
        return httpx2.Response(400)

    async with Sounder(settings, host, transport=httpx2.MockTransport(refuse)) as sounder:
        with suppress(SounderError):
            await sounder.search("a private question")
    return sent


def test_no_public_host_unasked_and_no_key_astray(tmp_path_factory):
    seen = Counter()

    @settings(max_examples=400)
    @given(
        interface=st.sampled_from(["--config", "--profile", "neither", "server", "worker", "install"]),
        saved=st.none() | SAVED | SAVED,
        flags=FLAGS,
        row=sometimes(ROWS),
        shell=sometimes(st.sampled_from(["http://variable.example", ""]), 8),
        own_env=sometimes(ENV_FILE, 8),
        project_env=sometimes(ENV_FILE, 8),
    )
    def check(interface, saved, flags, row, shell, own_env, project_env):
        project = tmp_path_factory.mktemp("case")
        home, flags = project / "home", {} if interface == "worker" else flags
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(project)
            for name, value in (KEYS | {"DSH_HOME": home, "DSH_SOUNDER_STATE_DIR": project}).items():
                patch.setenv(name, str(value))
            if shell is not None:
                patch.setenv(VARIABLE, shell)
            for folder, content in ((home, own_env), (project, project_env)):
                write(folder / ".env", content or b"")
            with_sounder(home, "web", saved, [row] if row else [])
            try:
                if interface == "worker":
                    running = {"name": "web", "dir": str(Profile("web").folder), "cwd": str(project)}
                    host = InsideDsh(None, 0, {"profile": running, "address": shell})
                    loaded = row_settings(Profile("web").config(), host), host
                elif interface == "install":
                    request = Request(flags, {}, fetch=None, force=False)
                    loaded = Installation(Profile("web"), request).settings, ProfileHost()
                else:
                    file = write(project / "s.yml", json.dumps(saved)) if interface == "--config" else None
                    profile = "web" if interface == "--profile" else None
                    loaded = load(file, profile, flags, serving=interface == "server")
                sent = asyncio.run(requests_of(*loaded))
            except SounderError:
                seen["refused"] += 1
                return

        entries = entries_of(saved)
        named = {word(entry.get("backend")) for entry in (*entries, flags)}
        says_nothing = all(
            it.keys() <= {"backend", "requestsPerSecond"} and it.get("backend", "auto") == "auto"
            for it in (saved or {}, flags)
        )
        blank = says_nothing and (shell, own_env, project_env) == (None, None, None) and interface != "server"
        blank = blank and (row is None or interface == "--config")
        for request in sent:
            host, text = request.url.host, f"{request.url} {request.headers.raw} {request.content}"
            if host not in OWN_HOSTS | {PAID[name] for name in named & PAID.keys()}:
                seen["public"] += 1
                assert blank or "keyless" in named
            for service in PAID:
                if KEYS[f"{service.upper()}_API_KEY"] in text:
                    seen["key"] += 1
                    places = [
                        hosts_named_with(it, service) for it in entries if word(it.get("backend")) == service
                    ]
                    if word(flags.get("backend")) == service:
                        places.append({"flag.example"} if flags.get("endpoint") else {PAID[service]})
                    assert any(host in place for place in places)
            if KEYS["GATE"] in text:
                seen["header"] += 1
                holders = [entry for entry in entries if "GATE" in str(entry)]
                assert any(host in hosts_named_with(it, word(it.get("backend"))) for it in holders)

    check()
    assert all(seen[kind] >= 5 for kind in ("refused", "public", "key", "header")), seen
