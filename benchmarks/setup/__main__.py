"""From an empty DSH home to the first search result, in real DSH, over a slow link to the package mirror."""

import argparse
import io
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from benchmarks.speed.report import print_table
from dsh_sounder.dsh.install import bundle_files
from testbed import isolation, pins
from testbed.dsh import Dsh, configured
from testbed.fake_searxng import FakeSearxng
from testbed.model import ScriptedModel, search
from testbed.package_index import PackageIndex


def released(revision: str, folder: Path) -> bundle_files.Files:
    """The bundle at this commit. Its wheels go into `folder`/wheels."""
    archive = subprocess.check_output(["git", "archive", revision], cwd=pins.ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder / "earlier", filter="data")
    requirements = folder / "earlier" / pins.PINS.relative_to(pins.ROOT)
    pins.pip_download(folder / "wheels", None, "", "--no-deps", "--require-hashes", f"-r{requirements}")
    return bundle_files.files_in(folder / "earlier")


def first_result(files: bundle_files.Files, wheels: Path, rate: float) -> tuple[float, int, int]:
    """Seconds from DSH's launch, bytes downloaded, and searches made. The model repeats a failed one."""
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedModel() as model,
        FakeSearxng() as searxng,
        PackageIndex(wheels, rate) as index,
    ):
        dsh = Dsh(Path(folder), model)
        dsh.env |= dict.fromkeys(name for name in os.environ if name.startswith(("PIP_", "UV_", "XDG_")))
        dsh.env |= {
            "PATH": str(Path(sys._base_executable).resolve().parent),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": index.address,
        }
        dsh.place("sdk", files)
        started = time.monotonic()
        with dsh.sdk([configured(backend="searxng", endpoint=searxng.url)]) as sdk:
            for searches in range(1, 30):
                [result] = sdk.run(search("list comprehension")).results
                if result.urls:
                    return time.monotonic() - started, index.bytes_sent, searches
        sys.exit(f"No result: {result.text}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python tasks.py bench setup", description=__doc__)
    parser.add_argument("--against", default="7c63dd6", help="the earlier commit (default: release 0.1.0)")
    parser.add_argument("--rate", type=float, default=200, help="of the link, in kB/s (default: 200)")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        pins.download()
        contestants = {
            arguments.against: (released(arguments.against, folder), folder / "wheels"),
            "this checkout": (bundle_files.current(), pins.WHEELS),
        }
        runs = {name: [] for name in contestants}
        with isolation.for_benchmark():
            for _ in range(arguments.runs):
                for name, (files, wheels) in contestants.items():
                    runs[name].append(first_result(files, wheels, arguments.rate * 1000))

    medians = {name: [*map(statistics.median, zip(*each, strict=True))] for name, each in runs.items()}
    print_table(
        f"To the first result, with the mirror at {arguments.rate:g} kB/s (median of {arguments.runs})",
        ("Version", "Seconds", "MB downloaded", "Searches made"),
        [
            (name, f"{took:.1f}", f"{size / 1e6:.2f}", f"{tries:g}")
            for name, (took, size, tries) in medians.items()
        ],
    )
    before, after = (median[0] for median in medians.values())
    print(f"\n{before / after:.1f} times as fast")


if __name__ == "__main__":
    main()
