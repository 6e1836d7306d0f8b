"""Installing the two rival MCP servers, by name, into a folder that git ignores."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / ".cache" / "rivals"
_SCRIPTS = FOLDER / "python" / ("Scripts" if os.name == "nt" else "bin")

MCP_SEARXNG = FOLDER / "node_modules" / "mcp-searxng" / "dist" / "cli.js"
WEB_SEARCH_PLUS = _SCRIPTS / "web-search-plus-mcp"


@functools.cache
def node() -> str:
    found = shutil.which("node", path=FOLDER.with_name("node") / "bin") or shutil.which("node")
    version = found and subprocess.check_output([found, "--version"], text=True)
    if not found or int(version[1:].split(".")[0]) < 22:
        sys.exit("mcp-searxng needs Node 22 or later: first on PATH, or where .ci/run puts it.")
    return found


def install() -> None:
    node()
    if not MCP_SEARXNG.exists():
        command = [
            shutil.which("npm"),
            "install",
            "--prefix",
            FOLDER,
            "--ignore-scripts",
            "mcp-searxng@2.4.0",
        ]
        subprocess.run(command, check=True, stdout=sys.stderr)
    if not shutil.which(WEB_SEARCH_PLUS):
        subprocess.run([sys.executable, "-m", "venv", _SCRIPTS.parent], check=True)
        subprocess.run(
            [_SCRIPTS / "python", "-m", "pip", "install", "-q", "web-search-plus-mcp==5.1.2"], check=True
        )
