"""Every reply recorded from a real server gives the right result or the right error."""

import json

import pytest

from dsh_sounder import SearchError, search
from testbed import data, faults
from testbed.server import Server

NOT_SEARCHES = {"config", "config-limiter-on", "healthz"}
ERRORS = {
    "answer-replaces-search-random-uuid": "instead of searching",
    "engines-all-failed": r"alpha \(CAPTCHA\), bravo \(too many requests\)",
    "engines-all-suspended": "Suspended: CAPTCHA",
    "engines-all-suspended-chinese": "验证码",
    "html-engines-all-failed": r"echo \(parsing error\)",
    "searx-1.1.0-engines-all-failed": "CAPTCHA required",
    "syntax-less-than-zero-times-out": r"alpha \(timeout\)",
    "error-400-empty-query": "No query",
    **{
        f"error-400-{name}": "Invalid value"
        for name in ("language", "pageno", "safesearch", "time-range", "timeout-limit")
    },
    "error-403-json-disabled": r"search\.formats.*proxy.*limiter",
    "error-404-wrong-path": "404.*apiPath",
    "error-500-engine-gave-bare-date": "HTTP 500",
    "html-double-bang-302": "redirected to https://docs.example.org/asyncio",
    "syntax-external-bang-302": "redirected to https://www.google.com/search",
    "root-path-308": "redirected",
    "limiter-302-link-token": "link_token.*pass_ip",
    **{
        f"limiter-429-{name}": "pass_ip"
        for name in ("accept-header", "blocklist", "fifth-json-request-in-an-hour")
    },
}
# The number of sources, and what `content` holds.
RESULTS = {
    "answer-from-untyped-engine": (1, "Answer: Paris"),
    "answer-text": (1, "Answer: Paris"),
    "answer-translations": (0, "Answer: 你好"),
    "answer-weather": (0, "Answer: Berlin: 22 °C, Cloudy"),
    "html-answer": (1, "Answer: Paris"),
    "searx-1.1.0-answer-as-string": (0, "Answer: Paris"),
    "engines-one-failed": (3, "bravo (too many requests)"),
    "timeout-limit-cuts-slow-engine": (3, "bravo (timeout)"),
    "timeout-limit-then-engine-suspended": (3, "bravo (Suspended: timeout)"),
    **dict.fromkeys(["results-empty", "html-results-empty", "time-range-no-engine-supports-it"], (0, None)),
    **dict.fromkeys(
        ["corrections-and-suggestions", "infobox-without-results", "result-without-url"], (1, None)
    ),
    **dict.fromkeys(["syntax-bang-switches-category", "time-range-skips-unsupporting-engines"], (2, None)),
    **dict.fromkeys(["select-disabled-engines", "select-engines-plus-categories-is-union"], (3, None)),
    "results-odd-urls-and-markup": (3, None),
    "results-under-path-prefix": (6, None),
    "published-date-forms": (7, None),
    "html-published-dates": (7, None),
}
ORDINARY = (4, None)


def recorded(name):
    return json.loads(data.require("searxng-replies", f"{name}.json").read_text("utf-8"))


def replay(name):
    record = recorded(name)
    headers = {key: value for key, value in record["headers"].items() if key in ("location", "server-timing")}
    with Server(
        faults.status(record["status"], record["body"], headers, record["headers"]["content-type"])
    ) as server:
        return search(record["request"]["params"].get("q") or "query", endpoint=server.url)


@pytest.mark.parametrize("name", ERRORS)
def test_failures(name):
    with pytest.raises(SearchError, match=ERRORS[name]):
        replay(name)


def test_all_other_replies():
    names = (
        {path.stem for path in data.require("searxng-replies").glob("*.json")} - NOT_SEARCHES - ERRORS.keys()
    )
    assert names > RESULTS.keys()
    for name in names:
        result, (count, content) = replay(name), RESULTS.get(name, ORDINARY)
        assert len(result.sources) == count, name
        # The recorded engines gave the same pages for any query, which is rightly noted.
        said = [line for line in (result.content or "").splitlines() if "do not match the query" not in line]
        assert content in "\n".join(said) if content else not said, name


@pytest.mark.parametrize("name", ["results-three-engines", "html-results", "searx-1.1.0-html-results"])
def test_text_survives(name):
    first = replay(name).sources[0]
    assert (first.url, first.title) == ("https://docs.example.org/asyncio", "asyncio guide")
    assert first.snippet.startswith("Event loops & tasks")
    assert "List<int>" in first.snippet


@pytest.mark.parametrize("name", ["published-date-forms", "html-published-dates"])
def test_dates(name):
    dates = {source.title: source.published_at for source in replay(name).sources}
    assert dates["naive"] == "2026-03-01T08:30:00"
    assert dates["offset"] == "2026-03-01T08:30:00+08:00"
    assert dates["none"] is dates["empty"] is None


def test_an_infobox_is_a_source():
    (source,) = replay("infobox-without-results").sources
    assert (source.url, source.title) == ("https://wiki.example.org/Python", "Python")
    assert source.snippet == "A programming language. First released: 1991."


def test_a_live_reply():
    body = data.require("live-replies", "searxng-severance.json").read_bytes()
    with Server(faults.status(200, body, content_type="application/json")) as server:
        result = search(json.loads(body)["query"], endpoint=server.url)
    assert len(result.sources) == 6
    assert all(source.title and source.snippet for source in result.sources)
    assert all(engine in result.content for engine in ("Partial", "brave", "duckduckgo", "startpage"))
