"""Rewrites come from the searching session's own model, and never hold up the original query."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from testbed.dsh import configured, with_plugin
from testbed.fake_searxng import Engine
from testbed.model import Tool, search
from testbed.model_wire import OUTPUT_TOKENS
from testbed.server import wait_for

QUESTION = "How do I run several coroutines at once?"
OTHER_QUESTION = "How do I keep a list sorted as a heap?"


@pytest.fixture
def always(plugged, searxng):
    """`plugged`, set to plan for every query."""
    plugged.install("headless", "--profile", "sdk", "--session-planning", "true")
    return plugged


@pytest.fixture
def on_gateway(plugged, model):
    """The patch for a chat that runs on a custom gateway, with no DeepSeek key anywhere."""
    plugged.env |= {"DEEPSEEK_API_KEY": None, "GATEWAY_KEY": "gateway-key"}
    return model.gateway_rows("first-model", "second-model")


def sessions_by_question(model):
    return {
        question: [call.session_id for call in model.calls("plan") if question in call.text()]
        for question in (QUESTION, OTHER_QUESTION)
    }


def test_four_siblings_share_one_cheap_call_booked_to_the_session(always, model, searxng):
    siblings = [QUESTION, OTHER_QUESTION, "How do I indent JSON output?", "协程如何设置超时？"]
    rewrites = ["asyncio gather", "heapq heappush", "json dumps indent", "asyncio timeout 取消任务"]
    model.plan = "".join(f"Q{number}: {rewrite}\n" for number, rewrite in enumerate(rewrites, 1))
    run = always.headless(search(*siblings))

    [plan] = model.calls("plan")
    assert all(sibling in plan.text() for sibling in siblings)
    assert run.session_id
    assert (plan.session_id, plan.model) == (run.session_id, model.calls("agent")[0].model)
    assert model.calls("agent")[0].body["thinking"] == {"type": "enabled"}
    assert plan.body["thinking"] == {"type": "disabled"}
    assert plan.body["max_tokens"] == 512
    assert sorted(searxng.queries) == sorted(siblings + rewrites)
    assert len(run.results[0].urls) == 8


def test_a_keyword_query_plans_only_after_a_thin_result(plugged, model, searxng):
    model.plan = "heapq heappush"
    with plugged.sdk() as sdk:
        assert sdk.run(search("asyncio gather")).results[0].urls
        assert not model.calls("plan")
        [rescued] = sdk.run(search("heapheappsh")).results

    assert searxng.queries == ["asyncio gather", "heapheappsh", "heapq heappush"]
    assert rescued.urls[0].startswith("https://library.example/python/heapq/heappush")


def test_each_query_is_sent_before_the_model_says_more(always, model, searxng):
    """The model's stream waits on the backend, so any other order would never finish."""
    model.plan = [
        lambda: QUESTION in searxng.queries,
        "asyncio gather\n",
        lambda: "asyncio gather" in searxng.queries,
        "asyncio TaskGroup\n",
        "one rewrite too many\n",
    ]
    [result] = always.headless(search(QUESTION)).results

    assert searxng.queries == [QUESTION, "asyncio gather", "asyncio TaskGroup"]
    assert "https://library.example/python/asyncio/gather" in result.urls


def test_a_late_plan_is_read_to_its_end_after_the_results_are_out(plugged, model, searxng, tmp_path):
    searxng.engines[:] = [Engine("alpha", results=[{"url": "https://a.example/", "title": "heapq"}])]
    ledger, results_are_out = tmp_path / "ledger", threading.Event()
    model.plan = [results_are_out.is_set, "asyncio gather\n", 0.05, "asyncio TaskGroup\n"]
    patches = [
        configured(endpoint=searxng.url, planMaxTokens=77, noRoute="error"),
        with_plugin("usage_ledger", file=str(ledger)),
    ]

    def booked():
        return [
            call for call in map(json.loads, ledger.read_text().splitlines()) if call.get("maxTokens") == 77
        ]

    with plugged.sdk(patches) as sdk:
        task = sdk.run(search("heapq"))
        results_are_out.set()
        [entry] = wait_for(booked)

    assert task.results[0].urls  # late is not failed, even under `noRoute: error`
    assert (entry["sessionId"], entry["outputTokens"]) == (task.session_id, OUTPUT_TOKENS)
    assert searxng.queries == ["heapq"]


def test_plan_timeout_ends_the_call_and_debug_goes_to_stderr(plugged, model, searxng):
    model.plan = [600]
    patches = [configured(endpoint=searxng.url, planTimeoutMs=1000, debug=True, sessionPlanning=True)]
    hung_up = []

    def watch_the_call():
        hung_up.append(wait_for(lambda: model.calls("plan")[0].request.hung_up))

    run = plugged.headless(search(QUESTION), watch_the_call, patches=patches)

    assert run.results[0].urls
    assert hung_up == [True]
    assert QUESTION in run.stderr
    assert QUESTION not in run.stdout


def test_a_gateway_session_plans_on_its_current_model(always, model, searxng, on_gateway):
    model.plan = "asyncio gather"
    patches = [on_gateway, with_plugin("switch_model", model="second-model")]
    run = always.headless(search(QUESTION), search(OTHER_QUESTION), patches=patches)

    assert [call.model for call in model.calls("agent")] == ["first-model", "second-model", "second-model"]
    assert [call.model for call in model.calls("plan")] == ["first-model", "second-model"]
    for plan in model.calls("plan"):
        assert plan.request.path == "/gateway/chat/completions"
        assert plan.request.headers["Authorization"] == "Bearer gateway-key"
    assert "asyncio gather" in searxng.queries
    assert all(result.urls for result in run.results)
    assert not model.calls("official")


def test_a_subagent_plans_in_its_own_session(always, model):
    model.plan = "asyncio gather"
    child = model.task(search(OTHER_QUESTION))
    delegate = Tool("subagent", {"description": "Look it up", "prompt": child.prompt})
    with always.sdk() as sdk:
        parent = sdk.run(search(QUESTION), delegate, lambda: wait_for(lambda: child.results, 60))

    assert child.results[0].urls
    assert child.session_id not in (None, parent.session_id)
    assert sessions_by_question(model) == {QUESTION: [parent.session_id], OTHER_QUESTION: [child.session_id]}


def test_two_sessions_at_once_plan_apart(always, model, searxng):
    def plan(call):
        both_are_planning = lambda: len(model.calls("plan")) == 2  # noqa: E731
        return [both_are_planning, "asyncio gather" if QUESTION in call.text() else "heapq heappush"]

    model.plan = plan
    together = threading.Barrier(2, timeout=60).wait
    with always.sdk() as sdk, ThreadPoolExecutor() as pool:
        one, two = pool.map(lambda question: sdk.run(together, search(question)), (QUESTION, OTHER_QUESTION))

    assert sessions_by_question(model) == {QUESTION: [one.session_id], OTHER_QUESTION: [two.session_id]}
    assert "/asyncio/gather" in one.results[0].text
    assert "/heapq/" not in one.results[0].text
    assert "/heapq/heappush" in two.results[0].text


def test_a_plan_that_is_about_to_end_is_read_before_headless_exits(always, model, searxng):
    model.plan = ["asyncio gather\nasyncio wait\n", lambda: len(model.calls("agent")) == 2, 0.3, "\n"]
    always.headless(search("How do I run several coroutines at once?"))

    assert not model.calls("plan")[0].request.hung_up
    assert json.loads(always.sounder("usage", "--json").stdout)["planning"][0]["outputTokens"] > 0
