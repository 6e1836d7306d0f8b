"""Where the plugin's own files are, and where set-up's go."""

import sys
import sysconfig
from pathlib import Path

DSH = Path(__file__).resolve().parents[1]
SOURCE = DSH.parents[1]
FOLDER = "sounder"
# The interpreter itself, even when a virtual environment runs this.
BASE_PYTHON: str = getattr(sys, "_base_executable", sys.executable)


def requirements(group: str = "") -> Path:
    """The pins of a further group of libraries, or of the first download."""
    return DSH / (f"requirements-{group}.txt" if group else "requirements.txt")


def environments_in(home: Path) -> Path:
    return home / FOLDER / "environments"


def libraries_in(environment: Path) -> Path:
    return Path(sysconfig.get_path("purelib", "venv", {"base": str(environment)}))


def python_in(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
