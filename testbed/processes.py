"""Finds every process that descends from a launch, even after its parent is gone."""

import contextlib
import uuid
from collections.abc import Iterator

import psutil

from testbed.server import wait_for


class Family:
    """Our children that carry `mark` in their environment, and all that were ever seen under them."""

    def __init__(self) -> None:
        self.mark = {"TESTBED_FAMILY": uuid.uuid4().hex}
        self._known: set[psutil.Process] = set()

    def members(self) -> list[psutil.Process]:
        """The living ones."""
        for process in psutil.Process().children():
            with contextlib.suppress(psutil.Error):
                if self.mark.items() <= process.environ().items():
                    self._known.update([process, *process.children(recursive=True)])
        return list(self._living())

    def _living(self) -> Iterator[psutil.Process]:
        for process in list(self._known):
            with contextlib.suppress(psutil.Error):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    yield process

    def survivors(self, grace: float = 30) -> list[psutil.Process]:
        with contextlib.suppress(TimeoutError):
            wait_for(lambda: not self.members(), grace)
        return self.members()

    def kill(self) -> None:
        for process in self.members():
            with contextlib.suppress(psutil.Error):
                process.kill()
