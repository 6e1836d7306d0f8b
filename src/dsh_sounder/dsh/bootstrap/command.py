"""The `dsh-sounder` command in DSH's home."""

import os
import re
import shlex
import sys
from pathlib import Path

from .files import write_file
from .places import python_in
from .sentences import Sentence

COMMAND = "dsh-sounder.cmd" if sys.platform == "win32" else "dsh-sounder"

# It looks for the plugin each time, because any one profile may lose it, or be upgraded before the others.
_RUN_THE_NEWEST = """\
import json, os, pathlib, re, runpy, sys

home = pathlib.Path(__file__).parents[3]
os.environ["DSH_HOME"] = str(home)
manifests = list(home.glob("profiles/*/node_modules/dsh-sounder/package.json")) or sys.exit({gone!a})
version = lambda manifest: [*map(int, re.findall("[0-9]+", json.loads(manifest.read_bytes())["version"]))]
sys.argv.insert(1, "cli")
runpy.run_path(str(max(manifests, key=version).parent / "src/dsh_sounder/dsh/launch.py"), run_name="__main__")
"""


def write_command(environment: Path) -> None:
    folder, script = environment.parents[1], environment / "command.py"
    write_file(script, _RUN_THE_NEWEST.format(gone=Sentence("no_profile").render("en", "zh")).encode())
    if sys.platform == "win32":
        # Relative paths, because cmd reads this in whichever code page the console has. Success ends on the
        # first line, because cmd reads each only when it gets there, and `uninstall` deletes the file.
        python, main = (f'"%~dp0{path.relative_to(folder)}"' for path in (python_in(environment), script))
        lines = [f"@{python} -I -X utf8 {main} %* && exit /b 0", "@exit /b %errorlevel%"]
    else:
        python, main = (shlex.quote(str(path)) for path in (python_in(environment), script))
        gone = shlex.quote(Sentence("python_gone").render("en", "zh"))
        lines = ["#!/bin/sh", f"[ -x {python} ] || {{ echo {gone} >&2; exit 1; }}"]
        lines.append(f'exec {python} -I -X utf8 {main} "$@"')
    write_file(folder / COMMAND, os.fsencode(os.linesep.join([*lines, ""])), mode=0o755)


def command_line(program: str | Path, *arguments: str | Path) -> str:
    """A command as it can be pasted into PowerShell on Windows, and into a shell elsewhere."""
    words = [str(word) for word in (program, *arguments)]
    if sys.platform != "win32":
        return shlex.join(words)
    quoted = [
        word if re.fullmatch(r"[\w.:/\\-]+", word) else "'{}'".format(re.sub("['‘’]", r"\g<0>\g<0>", word))
        for word in words
    ]
    return " ".join(quoted if quoted[0] == words[0] else ["&", *quoted])
