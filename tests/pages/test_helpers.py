"""The extraction processes, as a user's program meets them."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import psutil
import pytest

import dsh_sounder
from dsh_sounder import Settings, Sounder
from testbed.server import wait_for
from testbed.sites import Sites, page, unreadable

TEXT = "The lighthouse lamp was replaced in 1931, after the great storm cracked its lens."
SCRIPT = """
import json, sys
sys.path[:0] = json.loads(sys.argv[2])
print("started", flush=True)
import asyncio
from dsh_sounder import Settings, Sounder

async def main():
    settings = Settings(endpoint=sys.argv[1], passages=1, privateHosts="127.0.0.1", pageTimeoutMs=4000)
    sounder = Sounder(settings)
    for query in sys.stdin:
        print((await sounder.search(query)).sources[0].snippet, flush=True)

asyncio.run(main())
"""


@pytest.fixture(autouse=True)
def sites(searxng):
    with Sites({"good": page(TEXT), "hard": unreadable("lamp")["hard to extract"]}) as server:
        searxng.engines[0].results = lambda query: server.results("hard" if "hard" in query else "good")
        yield server


@pytest.fixture
def script(searxng, tmp_path):
    """No `__main__` guard, no `aclose`, and an interpreter that finds the package only by insertion."""
    (file := tmp_path / "script.py").write_text(SCRIPT)
    paths = [str(Path(dsh_sounder.__file__).parents[1]), sysconfig.get_path("purelib")]
    command = [sys._base_executable, "-I", file, searxng.url, json.dumps(paths)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        yield process
        process.kill()


def ask(script, query):
    script.stdin.write(query + "\n")
    script.stdin.flush()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_bare_script_runs_once_and_prints_only_its_own_output(script):
    assert script.communicate("lamp\n", timeout=30) == (f"started\n{TEXT}\n", "")
    assert script.returncode == 0


def test_helpers_end_with_a_killed_parent_even_in_the_middle_of_a_page(script):
    ask(script, "lamp")
    assert [script.stdout.readline() for _ in range(2)] == ["started\n", f"{TEXT}\n"]
    helpers = psutil.Process(script.pid).children(recursive=True)
    resting = max(helper.memory_info().rss for helper in helpers)
    ask(script, "hard lamp")
    wait_for(lambda: any(has_ended(it) or it.memory_info().rss > resting + 20 * 2**20 for it in helpers))
    script.kill()

    wait_for(lambda: all(map(has_ended, helpers)), timeout=15)


async def test_a_lost_helper_is_replaced_and_closing_ends_them_all(searxng):
    others = set(psutil.Process().children())
    async with Sounder(Settings(endpoint=searxng.url, passages=1, privateHosts="127.0.0.1")) as sounder:
        await sounder.search("lamp")
        lost = set(psutil.Process().children()) - others
        for helper in lost:
            helper.kill()
        wait_for(lambda: all(map(has_ended, lost)))

        assert (await sounder.search("lighthouse")).sources[0].snippet == TEXT
        assert set(psutil.Process().children()) - others - lost
    assert not set(psutil.Process().children()) - others
