"""Runs one query through real DSH without the internet, and prints what the model received."""

import contextlib
import sys
import tempfile
from pathlib import Path

from testbed import isolation, searx
from testbed.dsh import Dsh
from testbed.fake_searxng import Engine, FakeSearxng
from testbed.model import ScriptedModel, search


def main(query: str) -> int:
    if searx.installed():
        server, name = searx.Searx(), "real searx"
    else:
        engines = [Engine(name, coverage=0.7) for name in ("alpha", "bravo", "charlie")]
        server, name = FakeSearxng(engines), "a simulated SearXNG"
    print(f"Real DSH, with a scripted model, asks {name} over Python's own documentation.", file=sys.stderr)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        stack.enter_context(isolation.for_script(folder))
        stack.enter_context(server)
        dsh = Dsh(folder, stack.enter_context(ScriptedModel()))
        dsh.install("headless", "--backend", "searxng", "--endpoint", server.url)
        run = dsh.headless(search(query))
    if not run.results:
        sys.exit(f"DSH made no search:\n{run.stderr}")
    print("The model received:\n", file=sys.stderr, flush=True)
    print(run.results[0].text)
    return int(run.results[0].is_error)


if __name__ == "__main__":
    sys.exit(main(" ".join(sys.argv[1:]) or "asyncio gather"))
