"""DSH starts, exits and resumes, whatever happens to the worker."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from testbed import faults
from testbed.dsh import configured, with_plugin
from testbed.model import API_KEY, LAST_WORDS, search
from testbed.server import wait_for

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals and scripts")


@pytest.fixture
def hanging(searxng):
    """The query "hang" gets no reply. This waits until it has arrived, and gives its request."""
    searxng.hook = lambda request: faults.silence if request.params["q"] == "hang" else None
    return lambda: wait_for(lambda: [r for r in searxng.searches if r.params["q"] == "hang"], 60)[0]


def test_a_cancelled_call_stops_its_request_and_keeps_the_worker(plugged, searxng, hanging, tmp_path):
    patches = [
        configured(endpoint=searxng.url, timeoutMs=600_000, sessionPlanning=False),
        with_plugin("cancel_on_cue", cue=str(tmp_path / "cue")),
    ]
    with plugged.sdk(patches) as sdk, ThreadPoolExecutor() as threads:
        assert sdk.run(search("asyncio")).results[0].urls
        workers = plugged.workers()
        threads.submit(lambda: hanging() and (tmp_path / "cue").touch())
        [cancelled] = sdk.run(search("hang")).results
        wait_for(lambda: hanging().hung_up)
        [later] = sdk.run(search("heapq")).results
        assert plugged.workers() == workers

    assert cancelled.is_error
    assert "[object Object]" not in cancelled.text
    assert later.urls


@posix_only
def test_an_interrupt_ends_everything_and_the_session_resumes(plugged, hanging):
    def interrupt(process):
        hanging()
        assert plugged.workers()
        process.send_signal(signal.SIGINT)

    first = plugged.headless(search("hang"), during=interrupt)
    assert LAST_WORDS not in first.stdout
    assert not first.leftovers
    wait_for(lambda: hanging().hung_up)

    second = plugged.headless(search("asyncio"), resume=first.session_id)
    assert (second.returncode, second.session_id) == (0, first.session_id)
    assert second.results[0].urls


def test_the_worker_dies_with_a_killed_dsh(plugged, hanging):
    def kill(process):
        hanging()
        assert plugged.workers()
        process.kill()

    assert not plugged.headless(search("hang"), during=kill).leftovers


def test_a_worker_killed_mid_search_comes_back(plugged, model, searxng, hanging):
    def kill_worker(_):
        hanging()
        searxng.hook = None
        plugged.workers()[0].kill()  # on Windows it is two processes, and either takes the other along

    run = plugged.headless(search("hang"), search("asyncio gather"), during=kill_worker)
    killed, later = run.results

    assert killed.is_error
    assert "worker" in killed.text
    assert later.urls
    assert (run.returncode, run.leftovers) == (0, [])
    assert not model.calls("official")


def test_one_worker_starts_with_dsh_and_serves_every_session(plugged):
    with plugged.sdk() as sdk:
        before_any_search = wait_for(plugged.workers)[0]
        assert all(sdk.run(search(query)).results[0].urls for query in ("asyncio", "heapq"))
        # On Windows a virtual environment's python.exe runs the real one as its child.
        relatives = {before_any_search, before_any_search.parent(), *before_any_search.children()}
        assert set(plugged.workers()) <= relatives


def test_a_session_resumes_after_planning_and_the_official_fallback(plugged, model, searxng):
    model.plan = "asyncio gather"
    patches = [configured(endpoint=searxng.url, sessionPlanning=True, noRoute="official")]

    def break_searxng():
        searxng.fault = faults.status(503)

    first = plugged.headless(search("run tasks together"), break_searxng, search("heapq"), patches=patches)
    assert model.calls("plan")
    assert model.calls("official")

    searxng.fault = None
    second = plugged.headless(search("json dumps"), resume=first.session_id)
    assert (second.returncode, second.session_id) == (0, first.session_id)
    assert second.results[0].urls
    assert first.results[0].text in model.calls("agent")[-1].text("tool")


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (None, "DSH_SOUNDER_PYTHON"),
        pytest.param("#!/no/such/interpreter\n", "python", marks=posix_only),
        pytest.param("#!/bin/sh\necho 'libpython is missing' >&2\nexit 3\n", "libpython", marks=posix_only),
    ],
)
def test_a_missing_or_broken_interpreter_fails_only_the_search(plugged, model, tmp_path, script, words):
    python = tmp_path / "python"
    if script:
        python.write_text(script)
        python.chmod(0o755)
    plugged.env["DSH_SOUNDER_PYTHON"] = str(python)
    run = plugged.headless(search("asyncio"), search("heapq"))

    assert (run.returncode, run.stdout.strip(), run.leftovers) == (0, LAST_WORDS, [])
    assert [result.is_error and words in result.text for result in run.results] == [True, True]
    assert not model.calls("official")


def test_the_worker_gets_only_the_environment_it_needs(plugged, tripwire):
    (plugged.workspace / ".env").write_text("PROJECT_TOKEN=planted-in-project\n")
    (plugged.workspace / "msgspec.py").write_text("raise SystemExit('the project was imported')\n")
    plugged.env |= {"CLOUD_SECRET": "planted-in-shell", "TAVILY_API_KEY": "planted-key"}
    with plugged.sdk() as sdk:
        assert sdk.run(search("asyncio")).results[0].urls
        worker = plugged.workers()[0]
        environment, command = worker.environ(), worker.cmdline()

    assert environment["HTTPS_PROXY"].rstrip("/") == tripwire.url
    assert [
        value for value in [*environment.values(), *command] if "planted" in value or API_KEY in value
    ] == []


def test_a_plan_that_never_ends_does_not_keep_dsh_alive(plugged, model, searxng):
    model.plan = [600]
    searxng.engines[0].results = [{"url": "https://a.example/", "title": "asyncio gather"}]  # thin
    patch = configured(endpoint=searxng.url, planTimeoutMs=600_000)
    run = plugged.headless(search("asyncio gather"), patches=[patch])

    assert run.results[0].urls
    assert (run.returncode, run.leftovers, len(model.calls("plan"))) == (0, [], 1)
