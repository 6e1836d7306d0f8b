"""Fills the worker's environment from the running one: no network, and this one may then be deleted."""

import os
import re
import shutil
from importlib import metadata
from pathlib import Path

from dsh_sounder.dsh.bootstrap import REQUIREMENTS, libraries_in


def copy_libraries(environment: Path) -> bool:
    """False, with nothing done, if a library has no list of its files, as with a system's own packages."""
    sources: set[Path] = set()
    for library in _needed():
        if (record := library.read_text("RECORD")) is None:
            return False
        names = {re.split("[/,]", line)[0] for line in record.splitlines()} - {"", "..", "__pycache__"}
        sources |= {Path(str(library.locate_file(name))) for name in names}
    target = libraries_in(environment)
    for source in sources:
        if source.is_dir():
            shutil.copytree(source, target / source.name, copy_function=_link, dirs_exist_ok=True)
        elif source.exists():
            _link(source, target / source.name)
    return True


def _needed() -> list[metadata.Distribution]:
    """The pinned names and whatever their installed versions require, which may be more."""
    found: dict[str, metadata.Distribution | None] = {}
    waiting = re.findall(r"^[\w.-]+", REQUIREMENTS.read_text("utf-8"), re.MULTILINE)
    while waiting:
        name = re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", waiting.pop())[0]).lower()
        if name not in found:
            # One that is absent is meant for another system.
            library = found[name] = next(iter(metadata.distributions(name=name)), None)
            waiting += [line for line in (library and library.requires) or () if "extra ==" not in line]
    return [library for library in found.values() if library]


def _link(source: str | Path, target: str | Path) -> None:
    try:
        os.link(os.path.realpath(source), target)
    except OSError:  # another disk
        shutil.copy2(source, target)
