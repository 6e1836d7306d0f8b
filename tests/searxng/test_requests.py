import time

import pytest

from dsh_sounder import QueryError, SearchError, Settings, Sounder, search
from testbed import faults
from testbed.fake_searxng import Engine, FakeSearxng

TRICKY = [
    "css :has selector",
    "index <0 python",
    "!!g python",
    "heart <3\u00a0:en list",
    "!e0 ?e1 list",
    "x <² y",
]


def test_real_searx_gives_citable_sources(real_searx):
    result = search("context manager", endpoint=real_searx.url, language="zh_CN", safeSearch="strict")
    assert len({source.url for source in result.sources}) == 8
    assert all(source.title and source.snippet for source in result.sources)
    assert result.truncated


@pytest.mark.parametrize("query", [*TRICKY, "random uuid", "max 1 2"])
def test_real_searx_searches_a_query_as_typed(real_searx, query):
    before = len(real_searx.upstream.requests)
    result = search(query, endpoint=real_searx.url)
    searched = [
        request.params["q"].replace('"', "").split() for request in real_searx.upstream.requests[before:]
    ]
    assert searched == [query.split()] * 3
    assert result.content is None


@pytest.mark.parametrize("query", ["md5 collision attack", "ip", "my user agent"])
def test_real_searx_plugins_do_not_pose_as_answers(real_searx, query):
    assert search(query, endpoint=real_searx.url).content is None


def test_real_searx_takes_the_longest_query(real_searx):
    before = len(real_searx.upstream.requests)
    search("协程" * 2500, endpoint=real_searx.url)
    assert real_searx.upstream.requests[before].params["q"] == "协程" * 2500


def test_settings_reach_the_server(searxng):
    search(
        "list",
        baseURL=searxng.url,
        language="zh_hans",
        timeRange="Week",
        safeSearch="1",
        engines="Alpha， bing",
        categories=["general", "it"],
        userAgent="mine/1",
        headers={"X-Team": "搜索"},
    )
    (request,) = searxng.searches
    del request.params["timeout_limit"], request.params["max_results"]
    assert request.params == {
        "q": "list",
        "format": "json",
        "locale": "en",
        "language": "zh-CN",
        "time_range": "week",
        "safesearch": "1",
        "engines": "alpha,bing",
    }
    assert (request.headers["user-agent"], request.headers["x-team"]) == ("mine/1", "搜索")


def test_default_headers_pass_the_limiter(searxng):
    search("list", endpoint=searxng.url)
    headers = searxng.requests[0].headers
    assert "text/html" in headers["accept"]
    assert (headers["accept-encoding"], headers["accept-language"]) == ("gzip", "*")
    assert headers["user-agent"].startswith("dsh-sounder/")


async def test_json_off_reads_the_page_and_says_so_once():
    with FakeSearxng() as server:
        expected = search("list comprehension", endpoint=server.url).sources
        server.json = False
        async with Sounder(Settings(endpoint=server.url)) as sounder:
            first, second = await sounder.search("list comprehension"), await sounder.search("generator")
    assert first.sources == expected
    assert "search.formats" in first.content
    assert second.sources
    assert second.content is None
    assert [request.params.get("format") for request in server.searches] == ["json", "json", None, None]


def test_a_time_range_that_no_engine_supports_is_dropped_aloud():
    with FakeSearxng([Engine("alpha", time_range_support=False)]) as server:
        result = search("list", endpoint=server.url, timeRange="week")
    assert result.sources
    assert "without it" in result.content


def test_an_instance_that_runs_no_engine_has_not_found_nothing():
    with (
        FakeSearxng([Engine("alpha", enabled=False)]) as server,
        pytest.raises(SearchError, match="ran none"),
    ):
        search("list", endpoint=server.url)


@pytest.mark.parametrize("settings", [{}, {"timeRange": "day"}])
def test_a_true_nothing(settings):
    with FakeSearxng(results=[]) as server:
        assert search("list", endpoint=server.url, **settings).to_dict() == {
            "sources": [],
            "truncated": False,
        }
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (faults.status(401), "401.*user:password"),
        (faults.status(403), r"403.*search\.formats"),
        (faults.status(404), "404.*apiPath"),
        (faults.status(429, headers={"Retry-After": "0"}), "429.*pass_ip"),
        (faults.status(503), "503.*log"),
        (faults.login_page, "login page"),
        (faults.broken_json, "broken JSON"),
        (faults.status(200, ""), "broken JSON"),
        (faults.status(200, "[" * 200_000), "broken JSON"),
        (faults.status(200, '{"message": "hello"}'), "no `results`"),
        (faults.status(200, "not gzip", {"Content-Encoding": "gzip"}), "damaged"),
        (faults.endless, "8 MB"),
        (faults.gzip_bomb, "8 MB"),
        (faults.reset, "closed the connection"),
    ],
)
def test_each_failure_has_its_own_message(searxng, fault, message):
    searxng.fault = fault
    with pytest.raises(SearchError, match=f"SearXNG at {searxng.url}/search .*{message}"):
        search("list", endpoint=searxng.url)
    assert len(searxng.requests) == (2 if "403" in message else 1)


@pytest.mark.parametrize("fault", [faults.silence, faults.stall, faults.trickle])
def test_one_deadline_covers_every_stall(searxng, fault):
    searxng.fault = fault
    with pytest.raises(SearchError, match=r"timed out.*searchTimeoutMs"):
        search("list", endpoint=searxng.url, timeoutMs=200)


def test_a_malformed_result_is_dropped_alone(searxng):
    good = {"url": "https://a.example/", "title": 7, "content": None, "publishedDate": "soon", "engines": 1}
    searxng.extra = {
        "results": [None, "text", {"url": 5}, {"url": "javascript:go()"}, good, good],
        "answers": 3,
    }
    assert search("list", endpoint=searxng.url).to_dict()["sources"] == [{"url": "https://a.example/"}]


@pytest.mark.parametrize(
    ("query", "message"), [("", "empty"), (" \u3000\n", "empty"), ("a" * 10_001, "10,000")]
)
def test_a_bad_query_is_refused_before_any_request(searxng, query, message):
    with pytest.raises(QueryError, match=message):
        search(query, endpoint=searxng.url)
    assert not searxng.requests


@pytest.mark.parametrize(
    "body",
    [
        '{"results": [], "error": "search error"}',
        '{"results": [{"link": "https://a.example/"}]}',
        '{"results": [], "unresponsive_engines": [{"name": "alpha", "error": "timeout"}]}',
        '{"results": [], "answers": ["Paris"], "unresponsive_engines": [["alpha", "timeout"]]}',
        '<div id="urls"><section><a href="https://a.example/">Another theme</a></section></div>',
    ],
)
def test_a_reply_that_hides_a_failure_is_not_nothing_found(searxng, body):
    searxng.fault = faults.status(200, body)
    with pytest.raises(SearchError, match=r"no result could be read|alpha \(timeout\)"):
        search("list", endpoint=searxng.url)


@pytest.mark.parametrize(
    "body",
    [
        '{"results": [], "message": "quota exceeded"}',
        '{"results": null, "error": {"message": "quota exceeded"}}',
        '{"detail": "quota exceeded"}',
    ],
)
def test_a_message_in_place_of_results_is_a_failure_that_shows_it(searxng, body):
    searxng.fault = faults.status(200, body)
    with pytest.raises(SearchError, match="quota exceeded"):
        search("list", endpoint=searxng.url)


def test_an_engine_with_a_broken_name_is_shown_and_stored():
    with FakeSearxng() as server:
        results = [{"url": "https://a.example/", "title": "list", "engines": ["\ud800"]}]
        server.extra = {"results": results, "unresponsive_engines": [["b\ud800", "\ud800"]]}
        for query in ("list", "lists"):
            assert "b (unknown)" in search(query, endpoint=server.url).content


async def test_the_limiter_with_json_off_never_stops_a_search(monkeypatch):
    start = time.time()
    with FakeSearxng(json=False, limiter=True) as server:
        async with Sounder(Settings(endpoint=server.url)) as sounder:
            for step in range(30):
                monkeypatch.setattr(time, "time", lambda step=step: start + 310 * step)
                results = await sounder.search_many([f"list {step} {sibling}" for sibling in range(4)])
                assert all(result.sources for result in results)
            assert sum("format" in request.params for request in server.searches) <= 4 + 2
            server.json = True
            monkeypatch.setattr(time, "time", lambda: start - 8 * 3600)  # the clock is set back
            await sounder.search("dict")
            await sounder.search("tuple")
    assert server.searches[-1].params["format"] == "json"


def test_an_allowance_that_others_used_up_costs_one_search():
    with FakeSearxng(json=False, limiter=True) as server:
        server._json_requests = [time.time()] * 4
        with pytest.raises(SearchError, match="pass_ip"):
            search("list", endpoint=server.url)
        assert search("list", endpoint=server.url).sources
