"""The worker's hash-pinned libraries.

python -m testbed.pins update [--upgrade]    pin what pyproject.toml asks for
python -m testbed.pins download              fetch this system's wheels, which the tests serve on loopback
"""

import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

from dsh_sounder.libraries import GROUPS

ROOT = Path(__file__).parents[1]
PINS = ROOT / "src/dsh_sounder/dsh/requirements.txt"
# The first download, which has no name, and then each further group.
FILES = {"": PINS} | {group: PINS.with_stem(f"requirements-{group}") for group in GROUPS}
WHEELS = ROOT / f".cache/wheels/{sys.platform}-{sys.version_info.major}.{sys.version_info.minor}"
# Only `dsh-sounder mcp` and `serve` need these, and the plugin runs neither.
SERVERS = ("mcp", "prometheus-client", "starlette", "uvicorn")

PYTHONS = ("3.11", "3.12", "3.13", "3.14")
SYSTEMS = (
    "x86_64-pc-windows-msvc",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
)
_UV_COMPILE = (sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--no-header", "--no-annotate")


def project() -> dict:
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
    for system in SYSTEMS:
        for python in PYTHONS:
            target = ("--python-platform", system, "--python-version", python, "--only-binary", ":all:")
            subprocess.run([*_UV_COMPILE, *FILES.values(), *target], stdout=subprocess.DEVNULL, check=True)


def downloaded(folder: Path = WHEELS) -> bool:
    stamp = folder / "pins"
    return stamp.exists() and stamp.read_bytes() == _all_pins()


def download() -> None:
    if downloaded():
        return
    for stale in WHEELS.glob("*"):
        stale.unlink()
    pip = (sys.executable, "-m", "pip", "download", "-qq", "--only-binary", ":all:", "--dest", WHEELS)
    subprocess.run([*pip, "--no-deps", "--require-hashes", *(f"-r{f}" for f in FILES.values())], check=True)
    subprocess.run([*pip, *project()["build-system"]["requires"], "pip"], check=True)
    (WHEELS / "pins").write_bytes(_all_pins())


def _all_pins() -> bytes:
    return b"".join(file.read_bytes() for file in FILES.values())


if __name__ == "__main__":
    {"update": update, "download": download}[sys.argv[1]](*sys.argv[2:])
