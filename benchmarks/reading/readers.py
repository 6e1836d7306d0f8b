"""Each reader turns pages into what a model would be shown by one call, at default settings.

All are given a loopback proxy that serves the pages under an `.example` name, as DSH refuses loopback itself.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.speed import rivals
from benchmarks.speed.contestants import Mcp
from dsh_sounder import Settings
from dsh_sounder.pages.document import PageError
from dsh_sounder.pages.reader import Reader
from testbed.dsh import Dsh
from testbed.model import ScriptedModel
from testbed.model_wire import Tool

HOST = "pages.example"


def _through(proxy: str) -> dict[str, str]:
    names = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
    return dict.fromkeys(names, proxy) | dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1")


async def ours(proxy: str, names: Sequence[str]) -> list[list[str]]:
    """Every piece of each page, the first being what one call gives."""
    reader, pages = Reader(Settings(proxy=proxy, privateHosts=HOST)), []
    for name in names:
        pieces, start = [], 0
        while start is not None:
            try:
                document = await reader.read(f"http://{HOST}/{name}", start=start)
                pieces.append(document.to_markdown())
                start = document.next_start
            except PageError as error:
                pieces.append(str(error))
                break
        pages.append(pieces)
    await reader.aclose()
    return pages


def dsh(proxy: str, names: Sequence[str]) -> list[str]:
    """Real DSH, with a scripted model. A turn for each page, so that no result is pruned from the context."""
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        harness = Dsh(Path(folder), model)
        harness.env |= _through(proxy)
        with harness.sdk() as sdk:
            calls = (Tool("web_fetch", {"url": f"http://{HOST}/{name}"}) for name in names)
            return [sdk.run(call).results[0].text for call in calls]


class _McpSearxng(Mcp):
    name = "mcp-searxng"

    def launch(self, scratch: str) -> tuple[Sequence[str | Path], dict[str, str]]:
        own = {
            "SEARXNG_URL": self.urls[0],
            "MCP_TOOL_RATE_MAX": "10000",
            "MCP_HTTP_ALLOW_PRIVATE_URLS": "true",
        }
        return [rivals.node(), rivals.MCP_SEARXNG], _through(self.urls[0]) | own


async def mcp_searxng(server: str, names: Sequence[str]) -> list[str]:
    """It reads from the server directly, since its proxy support needs CONNECT."""
    async with _McpSearxng([server]) as rival:
        calls = ({"name": "web_url_read", "arguments": {"url": f"{server}/{name}"}} for name in names)
        return [(await rival.ask("tools/call", call))["content"][0]["text"] for call in calls]
