import asyncio

import pytest

from dsh_sounder import SearchError, Settings, Sounder
from testbed.clock import Peer


def sounder(net, **settings):
    return Sounder(Settings(endpoint="http://a", **settings), transport=net)


async def test_a_repeat_is_served_from_memory_until_it_expires(net):
    net.peers = {"a": Peer()}
    async with sounder(net) as it:
        first = await it.search("query")
        await asyncio.sleep(298)
        assert await it.search(" query ") == first
        assert len((await it.search("query", max_results=3)).sources) == 3
        assert len(net.sent) == 1
        await asyncio.sleep(3)
        await it.search("query")
    assert len(net.sent) == 2


async def test_the_cache_can_be_switched_off(net):
    net.peers = {"a": Peer(0)}
    async with sounder(net, cacheTtlMs=0) as it:
        await it.search("query")
        await it.search("query")
    assert len(net.sent) == 2


async def test_another_identity_does_not_get_the_first_ones_results(net, monkeypatch):
    net.peers = {"a": Peer()}
    async with sounder(net, headers={"X-User": "${WHO}"}) as it:
        for who in ("first", "second"):
            monkeypatch.setenv("WHO", who)
            await it.search("query")
    assert [sent.headers["x-user"] for sent in net.sent] == ["first", "second"]


async def test_a_failure_is_not_cached(net):
    net.peers = {"a": Peer(status=503)}
    async with sounder(net) as it:
        with pytest.raises(SearchError):
            await it.search("query")
        net.peers["a"] = Peer()
        assert (await it.search("query")).sources


async def test_the_cache_is_bounded(net):
    big = lambda sent: [{"url": "https://a.example/", "title": sent.query, "content": "word " * 20_000}]  # noqa: E731
    net.peers = {"a": Peer(0, results=big)}
    async with sounder(net) as it:
        for number in [*range(40), 39, 0]:
            await it.search(f"query {number}")
    assert [sent.query for sent in net.sent[39:]] == ["query 39", "query 0"]


async def test_a_reply_too_large_for_the_cache_is_still_returned(net):
    net.peers = {"a": Peer(0, results=[{"url": "https://a.example/", "content": "query " * 600_000}])}
    async with sounder(net) as it:
        assert (await it.search("query")).sources


@pytest.mark.parametrize("leavers", [1, 2])
async def test_a_shared_request_stops_only_when_its_last_caller_leaves(net, leavers):
    net.peers = {"a": Peer()}
    async with sounder(net) as it:
        callers = [asyncio.create_task(it.search("query")) for _ in range(2)]
        await asyncio.sleep(0.5)
        for caller in callers[:leavers]:
            caller.cancel()
        await asyncio.sleep(0.1)
        assert [sent.cancelled for sent in net.sent] == [leavers == 2]
        for caller in callers[leavers:]:
            assert (await caller).sources


async def test_cancelled_searches_give_their_slots_back(net):
    net.peers = {"a": Peer()}
    async with sounder(net) as it:
        callers = [asyncio.create_task(it.search(f"query {number}")) for number in range(10)]
        await asyncio.sleep(0.5)
        for caller in callers:
            caller.cancel()
        await asyncio.gather(*(it.search(f"later {number}") for number in range(4)))
    assert net.times("a") == [0] * 4 + [0.5] * 4
    assert len(asyncio.all_tasks()) == 1


async def test_an_answer_that_only_looks_off_topic_is_cached(net):
    net.peers = {"a": Peer(results=[{"url": "https://a.example/", "title": "Feline immunisation"}])}
    async with sounder(net) as it:
        assert await it.search("kitten shots") == await it.search("kitten shots")
    assert len(net.sent) == 1
