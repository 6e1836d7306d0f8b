"""The bundle's files, laid out as the npm package has them, and their way into a profile."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

from dsh_sounder.dsh.bootstrap import SOURCE, delete, rename, unused_path

Files = dict[str, bytes]

# A checkout and an npm package have these beside src/; a wheel carries them in its metadata.
_ROOT_FILES = {"package.json": "extra_metadata/package.json", "LICENSE": "licenses/LICENSE"}


def current() -> Files:
    if (SOURCE.parent / "package.json").is_file() and SOURCE.name == "src":
        return files_in(SOURCE.parent)
    wheel = metadata.distribution("dsh-sounder")
    root_files = {name: (wheel.read_text(place) or "").encode() for name, place in _ROOT_FILES.items()}
    return root_files | _source_files(SOURCE)


def files_in(package: Path) -> Files:
    root_files = {name: (package / name).read_bytes() for name in _ROOT_FILES if (package / name).is_file()}
    return root_files | _source_files(package / "src")


def _source_files(source: Path) -> Files:
    return {
        f"src/{path.relative_to(source).as_posix()}": path.read_bytes()
        for path in source.glob("dsh_sounder/**/*")
        if "__pycache__" not in path.parts and path.name != "py.typed" and path.is_file()
    }


def place(files: Files, target: Path) -> bool:
    """Swaps in a whole new folder, unless `target` already has these files."""
    if files_in(target) == files:
        return False
    with _work_folder(target) as work:
        new, old = work / "new", work / "old"
        for name, content in files.items():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).write_bytes(content)
        # A link is moved, not followed: it may point at someone's checkout.
        if os.path.lexists(target):
            rename(target, old)
        try:
            rename(new, target)
        finally:
            if os.path.lexists(old) and not target.exists():
                rename(old, target)
    return True


def discard(target: Path) -> None:
    if os.path.lexists(target):
        with _work_folder(target) as work:
            rename(target, work / "old")


@contextmanager
def _work_folder(beside: Path) -> Iterator[Path]:
    work = unused_path(beside.with_name(".sounder"))
    work.mkdir(parents=True)
    try:
        yield work
    finally:
        delete(work)
