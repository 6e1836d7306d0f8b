"""A worker that stops answering is replaced, even when DSH gives up on the call first."""

import os

import pytest

from testbed.model import search
from testbed.server import wait_for


@pytest.mark.skipif(os.name == "nt", reason="there the worker is two processes")
def test_a_stopped_worker_is_restarted_under_a_short_tool_timeout(plugged):
    with plugged.sdk([[{"id": "tool-web", "config": {"searchTimeoutMs": 1000}}]]) as sdk:
        wait_for(lambda: sdk.run(search("asyncio")).results[0].urls)
        [worker] = plugged.workers()
        worker.suspend()
        assert sdk.run(search("heapq")).results[0].is_error
        wait_for(lambda: worker not in plugged.workers())
        assert wait_for(lambda: sdk.run(search("heapq")).results[0].urls)
