"""The worker's hash-pinned libraries.

python -m testbed.pins update [--upgrade]    pin what pyproject.toml asks for
python -m testbed.pins download              fetch this system's wheels, which the tests serve on loopback
"""

import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from packaging.requirements import Requirement

from dsh_sounder.libraries import GROUPS

ROOT = Path(__file__).parents[1]
PINS = ROOT / "src/dsh_sounder/dsh/requirements.txt"
# The first download, which has no name, and then each further group.
FILES = {"": PINS} | {group: PINS.with_stem(f"requirements-{group}") for group in GROUPS}
WHEELS = ROOT / f".cache/wheels/{sys.platform}-{sys.version_info.major}.{sys.version_info.minor}"
# Only `dsh-sounder mcp` and `serve` need these, and the plugin runs neither.
SERVERS = ("httptools", "mcp", "prometheus-client", "starlette", "uvicorn", "uvloop")

PYTHONS = ("3.11", "3.12", "3.13", "3.14")


class System(NamedTuple):
    sys_platform: str
    triple: str  # uv's name for it
    tags: tuple[str, ...]  # those of the wheels that it takes


def _linux(machine: str) -> System:
    tags = (*(f"manylinux_2_{glibc}_{machine}" for glibc in range(17, 29)), f"manylinux2014_{machine}")
    return System("linux", f"{machine}-manylinux_2_28", tags)


SYSTEMS = {
    "windows-x64": System("win32", "x86_64-pc-windows-msvc", ("win_amd64",)),
    "macos-x64": System("darwin", "x86_64-apple-darwin", ("macosx_13_0_x86_64",)),
    "macos-arm64": System("darwin", "aarch64-apple-darwin", ("macosx_13_0_arm64",)),
    "linux-x64": _linux("x86_64"),
    "linux-arm64": _linux("aarch64"),
}
_UV_COMPILE = (sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--no-header", "--no-annotate")


def project() -> dict[str, Any]:
    return tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))


def wanted(group: str = "") -> list[Requirement]:
    needs = [Requirement(line) for line in project()["project"]["dependencies"]]
    group_of = {module: name for name, modules in GROUPS.items() for module in modules}
    return [
        need
        for need in needs
        if need.name not in SERVERS and group_of.get(need.name.replace("-", "_"), "") == group
    ]


def pinned(file: Path) -> list[tuple[Requirement, list[str]]]:
    """Each library's requirement and hashes."""
    entries = (line.split("--hash=") for line in file.read_text().replace("\\\n", "").splitlines())
    return [(Requirement(entry[0].strip()), entry[1:]) for entry in entries]


def update(*flags: str) -> None:
    universal = ("--universal", "--python-version", PYTHONS[0], "--generate-hashes")
    for group, file in FILES.items():
        # A further group goes with the first one's versions, and does not repeat them.
        first = [f"--no-emit-package={need.name}" for need, _ in pinned(PINS)] if group else []
        subprocess.run(
            [*_UV_COMPILE, "-", *universal, "--output-file", file, *first, *flags]
            + (["--constraint", PINS] if group else []),
            input="\n".join(map(str, wanted(group))),
            text=True,
            check=True,
        )
    # Fails, naming the library, where a system would have to build one from source.
    for system in SYSTEMS.values():
        for python in PYTHONS:
            target = (
                "--python-platform",
                system.triple,
                "--python-version",
                python,
                "--only-binary",
                ":all:",
            )
            subprocess.run([*_UV_COMPILE, *FILES.values(), *target], stdout=subprocess.DEVNULL, check=True)


def downloaded(folder: Path = WHEELS) -> bool:
    stamp = folder / "pins"
    return stamp.exists() and stamp.read_bytes() == _all_pins()


def download(folder: Path = WHEELS, system: System | None = None, python: str = "") -> None:
    """What the tests' mirror serves: the pinned wheels, pip, and what builds this package."""
    if downloaded(folder):
        return
    for stale in folder.glob("*"):
        stale.unlink()
    fetch(folder, system, python)
    pip_download(folder, system, python, *project()["build-system"]["requires"], "pip")
    (folder / "pins").write_bytes(_all_pins())


def fetch(folder: Path, system: System | None = None, python: str = "") -> None:
    """The pinned wheels of every group, for this Python or for the one named."""
    # pip would judge markers by the Python that runs it.
    there = system and {
        "sys_platform": system.sys_platform,
        "platform_system": {"win32": "Windows"}.get(system.sys_platform, system.sys_platform.title()),
        "python_version": python,
        "python_full_version": f"{python}.0",
    }
    lines = {
        " --hash=".join([f"{need.name}{need.specifier}", *hashes])
        for file in FILES.values()
        for need, hashes in pinned(file)
        if not need.marker or need.marker.evaluate(there)
    }
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, "pins.txt")).write_text("\n".join(lines))
        pip_download(folder, system, python, "--no-deps", "--require-hashes", f"-r{file}")


def pip_download(folder: Path, system: System | None, python: str, *arguments: str) -> None:
    pip = (sys.executable, "-m", "pip", "download", "-qq", "--only-binary", ":all:", "--dest", folder)
    target = [f"--python-version={python}", *(f"--platform={tag}" for tag in system.tags)] if system else []
    subprocess.run([*pip, *target, *arguments], check=True)


def _all_pins() -> bytes:
    return b"".join(file.read_bytes() for file in FILES.values())


if __name__ == "__main__":
    if sys.argv[1] == "update":
        update(*sys.argv[2:])
    else:
        download()
