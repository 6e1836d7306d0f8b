import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import uv
from click.testing import CliRunner

from dsh_sounder.cli import commands
from dsh_sounder.dsh import bootstrap
from dsh_sounder.dsh.install.copy_libraries import copy_libraries
from testbed import programs
from testbed.package_index import PackageIndex
from testbed.pins import ROOT
from testbed.profiles import pretend_built


@pytest.fixture(scope="session")
def built_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("built")
    bootstrap.ensure_environment(home, copy_libraries, print)
    return home


@pytest.fixture
def home(dsh, built_home, monkeypatch):
    """DSH's home, where one shared environment counts as built already."""
    pretend_built(dsh.home, built_home)
    monkeypatch.setenv("DSH_HOME", str(dsh.home))
    monkeypatch.chdir(dsh.workspace)
    return dsh.home


@pytest.fixture
def cli(home):
    def run(*arguments, status=0):
        done = CliRunner().invoke(commands, arguments, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.output

    return run


@pytest.fixture
def checkout(tmp_path):
    """The project as a clone has it, in a folder named as people name theirs."""
    folder = tmp_path / "我的 clone"
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("package.json", "pyproject.toml", "README.md", "LICENSE", ".gitattributes", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture
def git_url(checkout):
    git = [programs.require("git"), "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    repository = checkout.with_name("repository")
    shutil.copytree(checkout, repository)
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Release"]):
        subprocess.run([*git, *step], cwd=repository, check=True, capture_output=True)
    return f"git+{repository.as_uri()}"


@pytest.fixture
def index(dsh):
    """The user's own mirror, named to uv. This machine's package settings are out of the way."""
    with PackageIndex() as server:
        dsh.env |= dict.fromkeys(name for name in os.environ if name.startswith(("PIP_", "UV_", "XDG_")))
        dsh.env |= {
            "PIP_CONFIG_FILE": os.devnull,
            "UV_DEFAULT_INDEX": server.address,
            "UV_PYTHON_DOWNLOADS": "never",
            "UV_CACHE_DIR": str(dsh.folder / "uv-cache"),
            "npm_config_update_notifier": "false",
            "pnpm_config_update_notifier": "false",  # pnpm 11's spelling
        }
        yield server


@pytest.fixture
def only_on_path(dsh):
    """Leaves DSH only these of python3 (which has none of the libraries), uv, node, pnpm and git."""
    if sys.platform != "linux":
        pytest.skip("elsewhere, the bridge also looks for Python outside PATH, or programs cannot be linked")
    own = {"python3": Path(sys._base_executable).resolve(), "uv": uv.find_uv_bin()}

    def keep(*names):
        folder = dsh.folder / "-".join(("bin", *names))
        folder.mkdir(exist_ok=True)
        for name in names:
            if not (folder / name).exists():
                (folder / name).symlink_to(own.get(name) or programs.require(name))
        dsh.env["PATH"] = str(folder)
        return folder

    return keep
