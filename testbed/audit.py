"""Audits the npm tarball with dsh-vet: `python -m testbed.audit`. It needs npm, and leaves dist/audit/."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from testbed.pins import ROOT

OUTPUT = ROOT / "dist/audit"
SCANNER = "dsh-vet@0.4.0"


def pack(checkout: Path, destination: Path) -> Path:
    packed = _npm("pack", "--json", "--no-update-notifier", "--pack-destination", destination, cwd=checkout)
    packed.check_returncode()
    return destination / json.loads(packed.stdout)[0]["filename"]


def _npm(*arguments: str | Path, cwd: Path) -> subprocess.CompletedProcess[str]:
    npm = shutil.which("npm") or sys.exit("npm is not installed")
    return subprocess.run(
        [npm, *arguments], cwd=cwd, stdout=subprocess.PIPE, encoding="utf-8", errors="replace"
    )


def main() -> int:
    OUTPUT.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        shutil.unpack_archive(pack(ROOT, OUTPUT), scratch)  # the scanner reads folders

        def vet(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
            return _npm("exec", "--yes", "--", SCANNER, *arguments, cwd=Path(scratch))

        scan = vet("--json", "--strict", "./package")
        (OUTPUT / "report.json").write_text(scan.stdout, "utf-8")
        (OUTPUT / "badge.json").write_text(vet("badge", OUTPUT / "report.json").stdout, "utf-8")
    report = json.loads(scan.stdout)
    for finding in report["findings"]:
        places = sorted({Path(evidence.get("file", "")).name for evidence in finding["evidence"]})
        print(
            f"{finding['severity']} ({finding['confidence']} confidence) {finding['id']}: {', '.join(places)}"
        )
    print(f"Grade {report['summary']['grade']}")
    return scan.returncode


if __name__ == "__main__":
    sys.exit(main())
