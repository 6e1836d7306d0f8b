"""The `keyless` preset with the real ddgs library, through a loopback proxy."""

import base64
import json
import os
import subprocess
import sys

import pytest
from ddgs.engines.duckduckgo import Duckduckgo

from dsh_sounder import Settings, Sounder
from dsh_sounder.backends import ddgs
from dsh_sounder.errors import SearchError
from dsh_sounder.settings import resolve
from testbed import faults
from testbed.services import KEY, PAID
from testbed.services_proxy import PublicServices

QUERY = "asyncio gather"


@pytest.fixture
def public(tmp_path):
    with PublicServices(tmp_path) as services:
        yield services


def block(public, *names, fault=None):
    for name in names:
        public.sources[name].fault = fault or faults.status(403)


def asked(public):
    return {name for name, source in public.sources.items() if source.queries}


async def search(public, query=QUERY, **settings):
    async with Sounder(Settings(**public.settings | settings)) as sounder:
        return await sounder.search(query)


def command(public, prelude, *flags, **environment):
    code = f"{prelude}\nfrom dsh_sounder.cli import main\nmain()"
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
    done = command(public, "", **{f"{name.upper()}_API_KEY": KEY for name in PAID})
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["sources"]
    assert not asked(public) & (PAID.keys() - {"tavily"})
    assert [public.tavily.key_of(request) for request in public.tavily.requests] == ["keyless"]


def test_the_ddgs_library_is_not_loaded_with_its_backend():
    code = "import sys, dsh_sounder.backends.ddgs; sys.exit('ddgs' in sys.modules or 'primp' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


async def test_only_the_first_result_says_who_answered_and_how_to_choose(public):
    async with Sounder(Settings(**public.settings)) as sounder:
        first, second = await sounder.search(QUERY), await sounder.search("json loads")
    assert "Tavily" in first.content
    assert "`backend`" in first.content
    assert "Tavily" not in (second.content or "")


@pytest.mark.parametrize("engine", ddgs.ENGINES)
async def test_any_one_scraped_engine_answers_when_tavily_is_capped(public, engine):
    public.tavily.keys["keyless"] = "capped"
    block(public, *set(ddgs.ENGINES) - {engine})
    public.bing.fault = faults.silence
    result = await search(public)
    assert result.sources[0].url.startswith("https://library.example/python/asyncio")
    assert "ddgs" in result.content


async def test_bing_is_the_last_resort_and_no_encyclopedia_is_asked(public):
    block(public, "tavily", *ddgs.ENGINES, fault=faults.status(202, "<p>Are you human?</p>"))
    result = await search(public, timeRange="week")
    assert result.sources
    assert "cannot filter by date" in result.content
    assert asked(public) == {"tavily", *ddgs.ENGINES, "bing"}
    assert public.requests[0].headers["Host"] == "api.tavily.com"
    assert not any("pedia" in head for head in public.tunnels)


def test_silent_sources_are_hedged_past_and_do_not_hold_up_the_exit(public):
    """As in mainland China. The time limits are lifted, so a thread that is waited for never ends."""
    block(public, "tavily", *ddgs.ENGINES, fault=faults.silence)
    config = public.ca_file.with_name("patient.yml")
    config.write_text("backend: keyless\nsearchTimeoutMs: 600000")
    done = command(
        public, "from dsh_sounder.backends import ddgs; ddgs._MAX_SECONDS = 600", "--config", config
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "Bing" in json.loads(done.stdout)["content"]


async def test_bings_redirect_abroad_is_followed_once_and_remembered(public):
    block(public, "tavily", *ddgs.ENGINES)
    public.bing.home = "www.bing.com"
    for _ in range(2):
        assert (await search(public)).sources
    hosts = [request.headers["Host"] for request in public.bing.requests]
    assert hosts == ["cn.bing.com", "www.bing.com", "www.bing.com"]


async def test_bings_redirect_to_anywhere_else_is_not_followed(public):
    block(public, "tavily", *ddgs.ENGINES)
    public.bing.home = "portal.example"
    with pytest.raises(SearchError, match=r"portal\.example"):
        await search(public)
    assert not any("portal.example" in head for head in public.tunnels)


async def test_strict_safe_search_asks_only_the_engine_that_has_it(public):
    block(public, "tavily", "bing")
    assert (await search(public, safeSearch=2)).sources
    assert asked(public) & {*ddgs.ENGINES} == {"startpage"}
    assert public.scraped["startpage"].requests[-1].params["qadf"] == "heavy"


async def test_an_engine_that_ddgs_has_switched_off_is_skipped(public, monkeypatch):
    monkeypatch.setattr(ddgs, "ENGINES", ("no-such-engine", "yahoo"))
    block(public, "tavily", "bing")
    assert (await search(public)).sources
    assert {head.split()[1] for head in public.tunnels} <= {
        f"{host}:443" for host in ("api.tavily.com", "search.yahoo.com", "cn.bing.com")
    }


async def test_proxy_direct_keeps_ddgs_off_the_environments_proxy(public, monkeypatch):
    monkeypatch.setattr(resolve, "KEYLESS", ("ddgs",))
    monkeypatch.setattr(ddgs, "ENGINES", ("duckduckgo",))
    monkeypatch.setattr(Duckduckgo, "search_url", public.url)
    monkeypatch.setattr(public.scraped["duckduckgo"], "hosts", (f"127.0.0.1:{public.port}",))
    monkeypatch.delenv("NO_PROXY")
    monkeypatch.delenv("no_proxy", raising=False)
    assert (await search(public, proxy="direct")).sources


async def test_with_no_network_the_error_says_so_and_hides_the_proxys_password(public):
    public.unreachable = {host for source in public.sources.values() for host in source.hosts}
    with pytest.raises(SearchError, match="No network") as caught:
        await search(public, proxy=public.proxy.replace("//", "//me:hunter2hunter2@"))
    assert "could not reach duckduckgo" in str(caught.value)
    assert "hunter2" not in str(caught.value)
    assert all(base64.b64encode(b"me:hunter2hunter2").decode() in head for head in public.tunnels)
