"""The `keyless` preset, through a loopback proxy."""

import asyncio
import base64
import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from dsh_sounder import Settings, Sounder
from dsh_sounder.backends import backend_named
from dsh_sounder.backends.keyless import KEYLESS
from dsh_sounder.errors import SearchError
from testbed import faults
from testbed.clock import Network, Peer, now
from testbed.services import HOSTED, KEY, OPEN, PAID
from testbed.services.keyless import ISSUED
from testbed.services_proxy import PublicServices

QUERY = "asyncio gather"
CHINESE = "高铁 退票"
INVITED = ("tavily", *OPEN)


def pages_on(query):
    return [{"url": f"https://s{n}.example/", "title": f"{query} {n}", "content": query} for n in range(10)]


@pytest.fixture
def public(tmp_path):
    with PublicServices(tmp_path) as services:
        for source in services.sources.values():
            source.results = pages_on
        yield services


def block(public, *names, fault=None):
    for name in names:
        public.sources[name].fault = fault or faults.status(403)


def asked(public):
    return {name for name, source in public.sources.items() if source.queries}


def stored():
    return [it.read_bytes() for it in Path(os.environ["DSH_SOUNDER_STATE_DIR"]).rglob("*") if it.is_file()]


async def search(public, query=QUERY, **settings):
    async with Sounder(Settings(**public.settings | settings)) as sounder:
        return await sounder.search(query)


def command(public, *flags, **environment):
    code = "from dsh_sounder.cli import main\nmain()"
    return subprocess.run(
        [sys.executable, "-c", code, "search", QUERY, "--json", *flags],
        env=os.environ | public.environment | environment,
        cwd=public.ca_file.parent,
        capture_output=True,
        encoding="utf-8",
        timeout=60,
        check=False,
    )


def test_the_first_command_needs_no_settings_and_keys_lying_around_are_not_used(public):
    done = command(public, **{f"{name.upper()}_API_KEY": KEY for name in HOSTED})
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["sources"]
    assert not asked(public) & (PAID.keys() - {"tavily"})
    assert [public.tavily.key_of(request) for request in public.tavily.requests] == ["keyless"]


async def test_only_the_first_result_says_who_answered_and_how_to_choose(public):
    async with Sounder(Settings(**public.settings)) as sounder:
        first, second = await sounder.search(QUERY), await sounder.search("json loads")
    assert "Tavily" in first.content
    assert "`backend`" in first.content
    assert "Tavily" not in (second.content or "")


async def test_bing_is_the_last_resort(public):
    block(public, *INVITED, fault=faults.status(202, "<p>Are you human?</p>"))
    result = await search(public, timeRange="week")
    assert result.sources
    assert "cannot filter by date" in result.content
    assert asked(public) == {*INVITED, "bing"}
    assert public.requests[0].headers["Host"] == "api.tavily.com"


def test_silent_sources_are_hedged_past_and_do_not_hold_up_the_exit(public):
    """As in mainland China. The time limits are lifted, so a request that is waited for never ends."""
    block(public, *INVITED, fault=faults.silence)
    config = public.ca_file.with_name("patient.yml")
    config.write_text("backend: keyless\nsearchTimeoutMs: 600000")
    done = command(public, "--config", config)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Bing" in json.loads(done.stdout)["content"]


async def test_bings_redirect_abroad_is_followed_once_and_remembered(public):
    block(public, *INVITED)
    public.bing.home = "www.bing.com"
    for _ in range(2):
        assert (await search(public)).sources
    hosts = [request.headers["Host"] for request in public.bing.requests]
    assert hosts == ["cn.bing.com", "www.bing.com", "www.bing.com"]


async def test_bings_redirect_to_anywhere_else_is_not_followed(public):
    block(public, *INVITED)
    public.bing.home = "portal.example"
    with pytest.raises(SearchError, match=r"portal\.example"):
        await search(public)
    assert not any("portal.example" in head for head in public.tunnels)


async def test_with_no_network_the_error_says_so_and_hides_the_proxys_password(public):
    public.unreachable = {host for source in public.sources.values() for host in source.hosts}
    with pytest.raises(SearchError, match="No network") as caught:
        await search(public, proxy=public.proxy.replace("//", "//me:hunter2hunter2@"))
    assert "AnySearch" in str(caught.value)
    assert "hunter2" not in str(caught.value)
    assert all(base64.b64encode(b"me:hunter2hunter2").decode() in head for head in public.tunnels)


@pytest.mark.parametrize(
    ("query", "settings", "first"),
    [
        (QUERY, {}, "tavily"),
        (CHINESE, {}, "anysearch"),
        (QUERY, {"language": "zh-CN"}, "anysearch"),
        (CHINESE, {"timeRange": "week"}, "keenable"),
        (f"{CHINESE} site:s1.example", {}, "keenable"),
        (CHINESE, {"safeSearch": 2}, "tavily"),
    ],
)
async def test_the_script_and_the_options_decide_who_is_asked_first(public, query, settings, first):
    assert (await search(public, query, **settings)).sources
    assert public.tunnels[0].split()[1].removesuffix(":443") in public.sources[first].hosts


@pytest.mark.parametrize("name", INVITED)
async def test_any_one_service_answers_when_the_rest_are_capped_and_none_gets_a_key(
    public, name, monkeypatch
):
    for other in INVITED:
        monkeypatch.setenv(f"{other.upper()}_API_KEY", KEY)
        public.sources[other].keys["keyless"] = "good" if other == name else "capped"
    block(public, "bing")
    assert name in (await search(public)).content.lower()
    assert not any(KEY in str(request.headers) for request in public.requests)


@pytest.mark.parametrize("name", INVITED)
async def test_a_service_past_its_allowance_is_left_alone_by_later_runs(public, name):
    block(public, *set(INVITED) - {name})
    public.sources[name].keys["keyless"] = "capped"
    for query in (QUERY, "json loads", CHINESE):
        assert (await search(public, query)).sources
    assert len(public.sources[name].requests) == 1


@pytest.mark.parametrize("status", [402, 200, 429, 401])
@pytest.mark.parametrize("key", ["", KEY])
async def test_the_account_in_anysearchs_refusal_is_never_shown_kept_or_used(
    public, status, key, capfd, monkeypatch
):
    if key:
        monkeypatch.setenv("ANYSEARCH_API_KEY", key)
    body = {"code": 0 if status == 200 else -1, "message": ISSUED, "data": None}
    block(public, "anysearch", fault=faults.status(status, json.dumps(body)))
    with pytest.raises(SearchError) as caught:
        await search(public, backend="anysearch", debug=True)
    assert "ISSUED" not in f"{caught.value!r} {vars(caught.value)} {capfd.readouterr()} {stored()}"
    assert len(public.requests) == 1


@pytest.mark.parametrize("streams", [True, False])
async def test_parallel_without_a_key_is_its_open_server(public, streams):
    public.sources["parallel"].streams = streams
    result = await search(public, backend="parallel", timeRange="week")
    assert result.sources
    assert "cannot filter by these dates" in result.content
    assert [request.headers["Host"] for request in public.requests] == ["search.parallel.ai"]


class Mainland(Network):
    """On a fake clock, Bing answers in 0.3 s and every other host is silent."""

    def __init__(self, monkeypatch):
        super().__init__(monkeypatch)
        self.peers = {httpx2.URL(backend_named(name).endpoint).host: Peer(latency=3600) for name in KEYLESS}
        self.peers["cn.bing.com"] = Peer(latency=0.3)

    async def handle_async_request(self, request):
        response = await super().handle_async_request(request)
        if request.url.host != "cn.bing.com":
            return response
        item = "<item><link>{url}</link><title>{title}</title></item>"
        items = "".join(item.format(**page) for page in response.json()["results"])
        return httpx2.Response(200, text=f"<rss><channel>{items}</channel></rss>")


@pytest.mark.parametrize("pause", [0, 60, 3600])
def test_with_every_foreign_host_silent_only_the_first_run_waits_and_under_two_seconds(monkeypatch, pause):
    async def run(number):
        async with Sounder(Settings(), transport=network) as sounder:
            started = now()
            assert (await sounder.search(f"{CHINESE} {number}")).sources
            return round(now() - started, 2)

    waits = []
    with contextlib.closing(Mainland(monkeypatch)) as network:
        for number in range(8):
            waits.append(network.run(run(number)))
            network.sleep(pause)
    assert waits[0] < 2
    assert waits[1:] == [0.3] * 7


def test_one_shot_runs_leave_bing_for_a_service_that_is_merely_slow(monkeypatch):
    class Slow(Mainland):
        async def handle_async_request(self, request):
            if request.url.host != "api.keenable.ai":
                return await super().handle_async_request(request)
            await request.extensions["trace"]("connection.start_tls.complete", {})
            await asyncio.sleep(2)
            return httpx2.Response(
                200, json={"results": [{"url": "https://slow.example/", "title": CHINESE}]}
            )

    async def run():
        async with Sounder(Settings(), transport=network) as sounder:
            return (await sounder.search(CHINESE)).sources[0].url

    firsts = []
    with contextlib.closing(Slow(monkeypatch)) as network:
        for _ in range(10):
            firsts.append(network.run(run()))
            network.sleep(600)
    assert firsts[-2:] == ["https://slow.example/"] * 2
