"""Reading what the services send, well-formed or not."""

import contextlib
import json
from datetime import UTC, date, datetime

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_sounder import Settings, Sounder, search
from dsh_sounder.backends import bing, bocha, brave, exa, http_errors, serper, tavily, tavily_keyless
from dsh_sounder.errors import BackendError, BadKey, BadRequest, OutOfCredit, RateLimited, Unavailable
from dsh_sounder.net.http import Response
from dsh_sounder.net.retry_after import retry_after
from testbed import data, faults
from testbed.server import Server
from testbed.services import KEY, PAID

URL = "https://a.example/"
ENVELOPES = {
    tavily: lambda items: {"results": items},
    brave: lambda items: {"web": {"results": items}},
    bocha: lambda items: {"data": {"webPages": {"value": items}}},
    serper: lambda items: {"organic": items},
    exa: lambda items: {"results": items},
}
FIELDS = (
    "results web data webPages value organic answerBox knowledgeGraph infobox answer url link title name "
    "content description snippet summary highlights extra_snippets date page_age published_date "
    "publishedDate datePublished dateLastCrawled error detail message code statusCode meta errors loc msg "
    "retry_after_seconds"
)
names = st.sampled_from(FIELDS.split())
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=20) | st.just(URL)
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner), max_leaves=6
)
objects = st.dictionaries(names, values, max_size=5)


def refusal(status, body, classify, *, paid=True, **headers):
    response = Response(httpx2.URL(URL), status, httpx2.Headers(headers), "")
    with pytest.raises(BackendError) as caught:
        http_errors.check(response, body, classify, paid=paid)
    return caught.value


@pytest.mark.parametrize(
    ("name", "count", "fragment"),
    [
        ("brave-web_0", 16, "See posts, photos and more on Facebook"),
        ("brave-web_1", 20, "Add guapa to one of your lists"),
        ("tavily-basic_search", 5, "Python agent framework"),
        ("tavily-factory_with_bound_params", 2, "Attention mechanisms represent"),
        ("tavily-search_with_include_domains", 5, "Transformer-based models"),
    ],
)
async def test_recorded_live_replies(name, count, fragment, monkeypatch):
    recorded = data.require("live-replies", f"{name}.json").read_bytes()
    backend, reply = name.partition("-")[0], json.loads(recorded)
    hits = {"brave": brave, "tavily": tavily}[backend].read(reply).hits
    text = " ".join(hit.title + hit.snippet for hit in hits)
    assert len(hits) == count
    assert fragment in text
    assert not any(markup in text for markup in ("<strong>", "&amp;", "&#x27;", "&quot;"))

    monkeypatch.setenv(f"{backend.upper()}_API_KEY", KEY)
    with PAID[backend](fault=faults.status(200, recorded, content_type="application/json")) as server:
        async with Sounder(Settings(backend=backend, endpoint=server.url)) as sounder:
            result = await sounder.search(
                reply["query"]["original"] if backend == "brave" else reply["query"]
            )
    assert len(result.sources) == min(count, 8)


@given(objects, st.lists(values, max_size=3))
def test_any_json_gives_plain_hits_or_a_failure_and_a_good_result_survives(reply, junk):
    for service, envelope in ENVELOPES.items():
        hits = service.read(envelope([*junk, {**reply, "url": URL, "link": URL}])).hits
        assert hits[-1].url == URL
        with contextlib.suppress(Unavailable):
            hits += service.read(reply).hits
        for hit in hits:
            assert all(isinstance(text, str) for text in (hit.url, hit.title, hit.snippet))
            assert hit.published is None or datetime.fromisoformat(hit.published)


@given(st.integers(201, 599), objects, st.booleans())
def test_any_refusal_is_a_short_error_with_a_next_step(status, body, paid):
    error = refusal(status, body, brave.classify, paid=paid)
    assert error.fix
    assert len(str(error)) < 500
    assert paid or not isinstance(error, BadKey | OutOfCredit)


@pytest.mark.parametrize("service", ENVELOPES)
def test_a_null_list_is_empty_but_a_list_without_links_is_a_failure(service):
    assert service.read(ENVELOPES[service](None)).hits == ()
    with pytest.raises(Unavailable):
        service.read(ENVELOPES[service]([{"title": "a"}, 7]))


def test_braves_excerpts_are_joined_without_repeats():
    item = {"url": URL, "description": "Cats <strong>purr</strong> &amp; ..."}
    item["extra_snippets"] = ["Cats purr & sleep.", "Use <b> for bold.", "Cats purr"]
    assert brave.read(ENVELOPES[brave]([item])).hits[0].snippet == "Cats purr & sleep. … Use <b> for bold."


def test_brave_names_the_parameter_that_it_refused():
    meta = {"errors": [{"loc": ["query", "search_lang"], "msg": "Input should be 'ar'"}]}
    body = {"error": {"code": "VALIDATION", "detail": "Unable to validate", "meta": meta}}
    error = refusal(422, body, brave.classify)
    assert isinstance(error, BadRequest)
    assert "search_lang" in str(error)


def test_bochas_crawl_time_is_beijing_time():
    reply = bocha.read(ENVELOPES[bocha]([{"url": URL, "dateLastCrawled": "2025-02-23T08:18:30Z"}]))
    assert reply.hits[0].published == "2025-02-23T08:18:30+08:00"


@pytest.mark.parametrize(("code", "kind"), [("403", OutOfCredit), (401, BadKey), (10013, Unavailable)])
def test_bochas_error_code_counts_inside_a_200(code, kind):
    error = refusal(200, {"code": code, "msg": "余额不足", "data": None}, bocha.classify)
    assert type(error) is kind
    assert "余额不足" in str(error)


def serper_date(text):
    return serper.read({"organic": [{"link": URL, "date": text}]}).hits[0].published


def test_serpers_displayed_dates():
    assert {serper_date(text) for text in ("Mar 3, 2024", "3 Mar 2024", "2024年3月3日")} == {"2024-03-03"}
    assert {serper_date(text) for text in ("Mar 33, 2024", "soon", "")} == {None}
    for text, days in {
        "3 days ago": 3,
        "3 天前": 3,
        "48 小时前": 2,
        "1 week ago": 7,
        "5 mins ago": 0,
    }.items():
        assert (datetime.now(UTC).date() - date.fromisoformat(serper_date(text))).days == days


def test_serpers_answer_box_and_panel_are_used():
    panel = {"title": "Everest", "description": "A mountain.", "descriptionLink": URL}
    reply = serper.read({"organic": [], "answerBox": {"answer": "8,849 m"}, "knowledgeGraph": panel})
    assert reply.answers == ("8,849 m",)
    assert [(hit.url, hit.snippet) for hit in reply.hits] == [(URL, "A mountain.")]


def test_a_rate_limit_says_when_it_will_pass():
    cap = {"error": {"code": "cap", "retry_after_seconds": 90}}
    errors = (
        refusal(429, {}, brave.classify),
        refusal(429, {}, brave.classify, **{"Retry-After": "7"}),
        refusal(429, {}, tavily_keyless.classify, paid=False),
        refusal(403, cap, tavily_keyless.classify, paid=False),
    )
    assert {type(error) for error in errors} == {RateLimited}
    assert [error.retry_after for error in errors] == [1, 7, None, 90]


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("0", 0),
        (" 2.5 ", 2.5),
        ("Wed, 21 Oct 2026 07:28:30 GMT", 30),
        ("Wed, 21 Oct 2026 07:00:00 GMT", 0),
        *[(value, None) for value in ("", "-1", "nan", "inf", "soon")],
    ],
)
def test_retry_after(value, seconds):
    headers = httpx2.Headers({"Retry-After": value, "Date": "Wed, 21 Oct 2026 07:28:00 GMT"})
    assert retry_after(headers) == seconds


def feed(description):
    item = f"<item><link>{URL}</link><description>{description}</description></item>"
    return f"<rss><channel>{item}</channel></rss>"


@given(st.text(), st.integers(0, 130))
def test_any_damage_to_a_feed_gives_hits_or_a_failure(text, at):
    with contextlib.suppress(Unavailable):
        assert bing.read(feed("a")[:at] + text + feed("a")[at:])


def test_a_control_character_does_not_spoil_a_feed():
    assert bing.read(feed("a\x08b &lt;int&gt;"))[0].snippet == "ab <int>"


def test_a_feed_that_declares_entities_is_refused():
    with pytest.raises(Unavailable):
        bing.read('<!DOCTYPE rss [<!ENTITY a "aaaa">]>' + feed("&a;"))


@pytest.mark.parametrize("backend", ["tavily", "brave", "exa"])
def test_a_message_in_place_of_the_list_is_not_nothing_found(backend, monkeypatch):
    monkeypatch.setenv("KEY", "test-key")
    body = '{"query": "list", "results": null, "message": "upstream down"}'
    with Server(faults.status(200, body)) as server, pytest.raises(Unavailable, match="instead of"):
        search("list", backend=backend, endpoint=server.url, apiKeyEnv="KEY")
