"""Runs the bundle's own source on an interpreter that has only the libraries.

It is DSH's worker, or with `cli` as its first argument, the `dsh-sounder` command.
"""

import sys
from pathlib import Path

if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    if sys.version_info < (3, 11):  # noqa: UP036 (DSH_SOUNDER_PYTHON may name any interpreter)
        sys.exit(f"{sys.executable} is too old. Set DSH_SOUNDER_PYTHON to Python 3.11 or later.")
    sys.path.insert(0, str(here.parents[1]))
    try:
        if sys.argv[1:2] == ["cli"]:
            from dsh_sounder import cli

            del sys.argv[1]
            cli.main()
        else:
            from dsh_sounder.dsh.worker import server

            server.main()
    except ModuleNotFoundError as error:
        if error.name == "mcp":
            sys.exit("The plugin's own environment has no MCP library. Install dsh-sounder with pip or uv.")
        if Path(sys.prefix).parent.parts[-2:] == ("sounder", "environments"):
            sys.exit(f"The library {error.name} is gone. Delete {sys.prefix}, and it will be built again.")
        fix = f'"{sys.executable}" -m pip install -r "{here / "requirements.txt"}"'
        sys.exit(f"This Python lacks the library {error.name}. Run: {fix}")
