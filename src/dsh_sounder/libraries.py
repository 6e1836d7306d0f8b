"""Groups of libraries that a plain search does without, and that the plugin fetches when first needed.

pip installs them all with the package. The plugin's own environment starts with none, so that its first
download is small: there, asking for a group has dsh/bootstrap add it in a process of its own.
"""

import asyncio
import json
import subprocess
import sys
import time
from concurrent.futures import Future
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from dsh_sounder.concurrency import start_thread
from dsh_sounder.messages import Message, say

Group = Literal["pages"]

# Dependencies of pyproject.toml, by their modules. dsh/requirements-GROUP.txt pins each group.
GROUPS: dict[Group, tuple[str, ...]] = {"pages": ("lxml", "pypdfium2", "trafilatura", "w3lib")}

_DSH = Path(__file__).with_name("dsh")
_RETRY_SECONDS = 60

_present: set[Group] = set()
_fetches: dict[Group, Future[Message | None]] = {}
_failures: dict[Group, tuple[float, Message]] = {}


async def missing(group: Group, *, wait: float = 0) -> Message | None:
    """None if the group can be imported, here and in new processes. Otherwise why not, and what to do.

    It starts the download if there is one to make, and waits `wait` seconds for it at most.
    """

    if group in _present or all(map(find_spec, GROUPS[group])):
        _present.add(group)
        return None
    if Path(sys.prefix).parent.parts[-2:] != ("sounder", "environments"):
        requirements = str(_DSH / f"requirements-{group}.txt")
        return say("libraries.not_installed", python=sys.executable, requirements=requirements)
    failed_at, failure = _failures.get(group, (0, None))
    if failure and time.monotonic() - failed_at < _RETRY_SECONDS:
        return failure
    if group not in _fetches or _fetches[group].done():
        _fetches[group] = start_thread(lambda: _fetch(group))
    fetch = _fetches[group]
    if wait > 0:
        await asyncio.wait([asyncio.wrap_future(fetch)], timeout=wait)
    return fetch.result() if fetch.done() else failure or say("libraries.downloading")


def downloads() -> list[Future[Message | None]]:
    """Those still running. They stop with this process, so a short-lived command waits for them."""
    return [fetch for fetch in _fetches.values() if not fetch.done()]


def _fetch(group: Group) -> Message | None:
    command = [sys.executable, "-I", "-X", "utf8", str(_DSH / "bootstrap"), "add", group]
    said = {}
    try:
        with subprocess.Popen(
            command,
            stdin=subprocess.PIPE,  # it stops when this closes
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        ) as process:
            for line in process.stdout or ():
                said = json.loads(line)
    except (OSError, ValueError):
        pass
    if "ready" in said:
        sys.path.append(said["ready"])
        return None
    sentence = said.get("failed", {"id": "interrupted", "values": {}})
    failure = Message(f"setup_script.{sentence['id']}", tuple(sentence["values"].items()))
    _failures[group] = time.monotonic(), failure
    return failure
