"""A later DSH may drop an export or a service. Searches must still not go to the paid provider."""

import json
import subprocess
import sys

import pytest

from testbed import programs
from testbed.model import search

QUESTION = "How do I run several coroutines at once?"


@pytest.fixture
def bare_search(pytestconfig, monkeypatch, tmp_path, searxng):
    """One search under plain Node, with no DSH package to import and no service to borrow."""
    node, root = programs.require("node"), pytestconfig.rootpath
    monkeypatch.setenv("DSH_SOUNDER_PYTHON", sys.executable)
    monkeypatch.setenv("DSH_HOME", str(tmp_path))

    def run(query, **config):
        bridge = (root / "src/dsh_sounder/dsh/bundle/index.js").as_uri()
        settings = json.dumps({"endpoint": searxng.url, **config})
        command = [node, root / "testbed/bare_host.js", bridge, settings, query]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=60)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_the_bridge_needs_only_the_web_seam(bare_search, searxng, monkeypatch):
    monkeypatch.setenv("GATE_TOKEN", "from-the-shell")
    result = bare_search("asyncio gather", headers={"X-Token": "${GATE_TOKEN}"})

    assert (result["id"], result["available"], type(result["truncated"])) == ("sounder", True, bool)
    assert len(result["sources"]) == 8
    assert all(isinstance(value, str) for source in result["sources"] for value in source.values())
    assert searxng.searches[0].headers["X-Token"] == "from-the-shell"


@pytest.mark.parametrize("mode", ["raw", "official"])
def test_with_no_route_the_original_is_searched(bare_search, searxng, mode):
    assert bare_search(QUESTION, sessionPlanning=True, noRoute=mode)["sources"]
    assert searxng.queries == [QUESTION]


def test_with_no_route_the_error_mode_fails(bare_search):
    result = bare_search(QUESTION, sessionPlanning=True, noRoute="error")

    assert result["code"] == "WEB_PROVIDER_ERROR"
    assert "noRoute" in result["message"]


def test_an_official_provider_out_of_reach_is_an_error(bare_search):
    assert (
        "deepseek-official"
        in bare_search("asyncio", backend="none", endpoint=None, noRoute="official")["message"]
    )


@pytest.mark.parametrize("rest", ["", "throw new Error('moved')"], ids=["no exports", "cannot load"])
def test_real_dsh_searches_when_its_packages_have_changed(plugged, model, rest):
    plugin = plugged.home / "profiles/headless/node_modules/dsh-sounder"
    for name in ("dsh-web", "schemastery"):
        package = plugin / "node_modules/@deepseek-ai" / name
        package.mkdir(parents=True)
        (package / "package.json").write_text('{"type": "module", "exports": "./index.js"}')
        (package / "index.js").write_text(f"process.stderr.write('changed {name}\\n'); {rest}")
    run = plugged.headless(search("asyncio gather"), search(" ".join(["long"] * 2500)))

    assert "changed dsh-web" in run.stderr
    assert "changed schemastery" in run.stderr
    assert run.returncode == 0
    assert run.results[0].urls
    assert "10,000" in run.results[1].text
    assert not model.calls("official")
