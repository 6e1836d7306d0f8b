"""The hint, `read`, our reader as `web_fetch`, and reading ahead, in real DSH."""

import json
from datetime import date

import pytest

from testbed import faults
from testbed.dsh import configured, with_plugin
from testbed.model import Tool, search
from testbed.server import wait_for
from testbed.sites import Sites, article

ANSWER = "The lighthouse lamp was replaced in 1931, after the great storm cracked its lens."
CODE = "for lamp in lighthouse:\n    # replaced\n    lamp.light()"
READ = Tool("web_search", {"queries": ["lighthouse lamp replaced"], "read": True})
OUR_FETCH = [{"id": "web", "config": {"searchProvider": "sounder", "fetchProvider": "sounder"}}]


@pytest.fixture
def sites(searxng):
    names = ["lighthouse-lamp", "lighthouse-code", "lighthouse-3", "lighthouse-4"]
    filler = [
        f"Chapter {number} tells of fishermen who mend nets beside the harbour." for number in range(30)
    ]
    manual = f"<title>Lamps</title><main><h1>Lamps</h1><p>How a lamp is replaced:</p><pre>{CODE}</pre></main>"
    pages = dict.fromkeys(names, faults.status(200, article([*filler, ANSWER])))
    with Sites(pages | {"lighthouse-code": faults.status(200, manual)}) as server:
        rows = [row | {"content": "A lamp was replaced."} for row in server.results(*names)]
        searxng.engines[0].results = rows
        yield server


def settings(searxng, **more):
    return configured(endpoint=searxng.url, privateHosts="127.0.0.1", pageTimeoutMs=40_000, **more)


def search_parameters(call):
    return next(it for it in call.body["tools"] if it["name"] == "web_search")["input_schema"]["properties"]


def test_the_hint_is_short_and_fixed_and_read_brings_the_text(plugged, model, searxng, sites):
    plain, read = plugged.headless(search("lighthouse lamp"), READ, patches=[settings(searxng)]).results

    first, *later = model.calls("agent")
    [hint] = [line for line in first.text("system").splitlines() if "after:YYYY-MM-DD" in line]
    assert "read:true" in hint
    assert len(hint) < 300  # about 80 tokens
    assert search_parameters(first)["read"]["type"] == "boolean"
    assert date.today().isoformat() not in first.text("system")
    assert later[-1].text().count(f"Today's date is {date.today()}") == 1
    for call in later:
        assert json.dumps([call.body["system"], call.body["tools"]]) == json.dumps(
            [first.body["system"], first.body["tools"]]
        )
    assert ANSWER not in plain.text
    assert ANSWER in read.text
    assert f"\n{CODE}\n```" in read.text


def test_hint_false_leaves_the_prompt_alone(plugged, model, searxng):
    plugged.headless(search("asyncio"), patches=[configured(endpoint=searxng.url, hint="off")])

    call = model.calls("agent")[0]
    assert "after:" not in call.text("system")
    assert "Today's date" not in call.text()
    assert list(search_parameters(call)) == ["queries"]


def test_no_date_is_added_where_dsh_tells_the_time(plugged, model):
    clock = [{"insert": [{"id": "clock", "name": "@deepseek-ai/dsh-time-context"}]}]
    plugged.headless(search("asyncio"), patches=[clock])

    assert "Time sampled" in model.calls("agent")[0].text()
    assert "Today's date" not in model.calls("agent")[0].text()


@pytest.mark.parametrize("gate", ["hook", "wrapper", "guard", "no tool"])
def test_where_web_fetch_may_be_refused_no_page_is_read(plugged, model, searxng, sites, gate):
    no_tool = [{"id": "tool-web", "config": {"fetch": False}}]
    patches = [
        settings(searxng, prefetch=3),
        OUR_FETCH,
        no_tool if gate == "no tool" else with_plugin("gate", by=gate),
    ]
    [result] = plugged.headless(READ, patches=patches).results

    assert "pages were not read" in result.text
    assert (len(result.urls), sites.requests) == (4, [])
    assert list(search_parameters(model.calls("agent")[0])) == ["queries"]


def test_as_web_fetch_it_serves_what_was_read_ahead(plugged, searxng, sites):
    def fetch(path):
        return Tool("web_fetch", {"url": f"{sites.url}/{path}"})

    steps = (
        search("lighthouse lamp"),
        lambda: wait_for(lambda: len(sites.requests) == 2),
        fetch("lighthouse-code"),
    )
    run = plugged.headless(*steps, fetch("gone"), patches=[settings(searxng, prefetch=2), OUR_FETCH])

    _, page, gone = run.results
    assert "# Lamps\n" in page.text
    assert f"\n{CODE}\n```" in page.text
    assert gone.is_error
    assert "404" in gone.text
    assert sorted(it.path for it in sites.requests) == ["/gone", "/lighthouse-code", "/lighthouse-lamp"]
    assert run.leftovers == []


def test_with_dshs_own_web_fetch_nothing_is_read_ahead(plugged, searxng, sites):
    steps = search("lighthouse lamp"), Tool("web_fetch", {"url": f"{sites.url}/lighthouse-lamp"})
    _, fetched = plugged.headless(*steps, patches=[settings(searxng, prefetch=2)]).results

    assert fetched.is_error  # DSH's own refuses this machine's address
    assert sites.requests == []
