"""Where a key comes from inside DSH, and where it must never end up."""

import itertools
from pathlib import Path

import pytest

from testbed import faults
from testbed.dsh import configured
from testbed.model import search
from testbed.server import wait_for
from testbed.services import FakeTavily

STORED, SHELL, HOME = (f"planted-{place}-3f9a71c2" for place in ("stored", "shell", "home"))


@pytest.fixture
def tavily():
    with FakeTavily(keys=dict.fromkeys((STORED, SHELL, HOME), "good")) as server:
        yield server


@pytest.fixture
def patches(tavily):
    return [configured(backend="tavily", endpoint=tavily.url, apiKeyEnv="MY_KEY", sessionPlanning=False)]


def keys_used(tavily):
    return [tavily.key_of(request) for request in tavily.requests]


def test_headless_takes_the_stored_key_then_the_shells_then_the_home_files(plugged, tavily, patches):
    (plugged.home / ".env").write_text(f"MY_KEY={HOME}\n")
    plugged.env["MY_KEY"] = SHELL
    plugged.store_keys(MY_KEY=STORED)
    first = plugged.headless(search("asyncio"), plugged.store_keys, search("heapq"), patches=patches)
    plugged.env["MY_KEY"] = None
    second = plugged.headless(search("json"), patches=patches)

    assert keys_used(tavily) == [STORED, SHELL, HOME]
    assert all(result.urls for result in first.results + second.results)


def test_the_credential_service_wins_and_is_asked_on_every_search(plugged, tavily, patches):
    plugged.env["MY_KEY"] = SHELL
    numbers = itertools.count()
    with plugged.sdk(patches) as sdk:

        def key_of_a_new_search():
            assert sdk.run(search(f"asyncio {next(numbers)}")).results[0].urls
            return keys_used(tavily)[-1]

        assert key_of_a_new_search() == SHELL
        plugged.store_keys(MY_KEY=STORED)
        wait_for(lambda: key_of_a_new_search() == STORED)  # DSH takes a moment to notice the file


def test_a_header_resolves_a_stored_key_that_leaks_nowhere(plugged, model, searxng, tmp_path):
    plugged.store_keys(GATE_TOKEN=STORED)
    answers = {
        "echoed": faults.status(400, f'{{"error": "bad {STORED}"}}', content_type="application/json"),
        "moved": faults.redirect(f"{model.url}/login?token={STORED}"),
    }
    searxng.hook = lambda request: answers.get(request.params["q"])
    patch = configured(endpoint=searxng.url, headers={"X-Token": "${GATE_TOKEN}"}, debug=True)
    run = plugged.headless(search("asyncio"), search("echoed"), search("moved"), patches=[patch])

    assert [result.is_error for result in run.results] == [False, True, True]
    assert {request.headers["X-Token"] for request in searxng.searches} == {STORED}
    assert STORED not in repr(model.requests)
    files = [*tmp_path.rglob("*"), *Path(plugged.environment()["DSH_SOUNDER_STATE_DIR"]).rglob("*")]
    holders = [file.name for file in files if file.is_file() and STORED.encode() in file.read_bytes()]
    assert holders == [".credentials.yaml"]


def test_a_projects_key_is_the_last_resort(plugged, tavily, patches):
    (plugged.workspace / ".env").write_text(f"MY_KEY={SHELL}\n")
    (plugged.home / ".env").write_text(f"MY_KEY={HOME}\n")
    with plugged.sdk(patches) as sdk:
        sdk.run(search("asyncio"))
    plugged.headless(search("heapq"), patches=patches)
    (plugged.home / ".env").unlink()
    plugged.headless(search("json"), patches=patches)

    assert keys_used(tavily) == [HOME, HOME, SHELL]
