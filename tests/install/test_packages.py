"""What is published: the Python wheel, the npm tarball and the pins inside both."""

import codecs
import email
import json
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from dsh_sounder.dsh.install import bundle_files
from dsh_sounder.version import __version__
from testbed import audit, pins, programs
from testbed.model import search

MANIFEST = json.loads((pins.ROOT / "package.json").read_bytes())


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_installs_from_an_environment_that_is_then_deleted(dsh, index, searxng, checkout, source, request):
    def run(*command):
        done = subprocess.run(
            command, cwd=dsh.workspace, env=dsh.environment(), capture_output=True, errors="replace"
        )
        assert done.returncode == 0, done.stdout + done.stderr

    uv = (sys.executable, "-m", "uv")
    if source == "wheel":
        run(*uv, "build", "--python", sys.executable, checkout)  # by way of the source archive
        [package] = checkout.glob("dist/*.whl")
    else:
        package = request.getfixturevalue("git_url")
    # The mirror has only what the worker needs.
    (unneeded := dsh.folder / "unneeded.txt").write_text(
        "".join(f"{name} ; python_version < '3'\n" for name in pins.SERVERS)
    )
    uvx = (*uv, "tool", "run", "--python", sys.executable, "--overrides", unneeded, "--from", package)
    run(*uvx, "dsh-sounder", "install", "--profile", "headless", "--endpoint", searxng.url)
    shutil.rmtree(dsh.env["UV_CACHE_DIR"])
    index.requests.clear()

    assert bundle_files.files_in(dsh.home / "sounder/bundle") == bundle_files.files_in(checkout)
    assert dsh.headless(search("list comprehension")).results[0].urls
    assert not index.requests


def test_the_tarball_holds_what_runs_and_nothing_else(checkout, tmp_path):
    programs.require("npm")
    for stray in ("tests/test_a.py", "docs/a.md", ".env", "src/dsh_sounder/__pycache__/a.pyc"):
        (checkout / stray).parent.mkdir(exist_ok=True)
        (checkout / stray).touch()
    with tarfile.open(audit.pack(checkout, tmp_path)) as tarball:
        files = {file.name.removeprefix("package/"): tarball.extractfile(file).read() for file in tarball}

    assert files.keys() == {*bundle_files.files_in(checkout), "README.md"}
    assert not [name for name, content in files.items() if content.startswith(codecs.BOM_UTF8)]
    for entry in (*MANIFEST["exports"].values(), MANIFEST["dsh"]["bundle"]["patch"]):
        assert entry.removeprefix("./").replace("*", "zh") in files


def test_the_manifest_matches_the_python_package_and_runs_nothing_on_install():
    assert (MANIFEST["name"], MANIFEST["version"]) == (pins.project()["project"]["name"], __version__)
    assert not MANIFEST.keys() & {"scripts", "dependencies", "optionalDependencies"}


def test_every_service_that_the_bundle_asks_dsh_for_is_declared():
    code = "".join(file.read_text("utf-8") for file in pins.PINS.parent.glob("bundle/*.js"))
    injected = "".join(re.findall(r"inject[ (:=]+\[(.*?)\]", code))
    used = {*re.findall(r"ctx\.(?:get|on)\('(\w+)", code), *re.findall(r"'(\w+)[\w.]*'", injected)}
    assert used | {"fs", "shell"} == set(MANIFEST["dsh"]["seams"])


def test_no_version_of_dsh_skips_the_bundle():
    # DSH silently skips a bundle that does not match, and searches are then billed. It includes prereleases.
    assert {MANIFEST["engines"]["dsh"], *MANIFEST["peerDependencies"].values()} == {"*"}


@pytest.mark.parametrize("file", pins.FILES.values(), ids=lambda file: file.name)
def test_every_pin_is_exact_hashed_and_free_of_addresses(file):
    assert "://" not in file.read_text()
    for requirement, hashes in pins.pinned(file):
        assert re.fullmatch(r"==[\w.]+", str(requirement.specifier))
        assert hashes


@pytest.mark.parametrize("group", pins.FILES)
def test_the_pins_are_exactly_what_pyproject_needs(group):
    if not pins.downloaded():
        programs.missing("the pinned wheels are not here (python -m testbed.pins download)")
    versions = {
        need.name: str(need.specifier).removeprefix("==")
        for file in {pins.PINS, pins.FILES[group]}
        for need, _ in pins.pinned(file)
        if not need.marker or need.marker.evaluate()
    }
    wheels = {canonicalize_name(wheel.name.partition("-")[0]): wheel for wheel in pins.WHEELS.glob("*.whl")}
    needed, waiting = set(), pins.wanted() + pins.wanted(group)
    while waiting:
        need = waiting.pop()
        name = canonicalize_name(need.name)
        assert name in versions, f"{need} is not pinned: run python -m testbed.pins update"
        assert versions[name] in need.specifier, f"{need} has moved on: run python -m testbed.pins update"
        needed.add(name)
        with zipfile.ZipFile(wheels[name]) as wheel:
            [metadata] = [file for file in wheel.namelist() if re.fullmatch(r"[^/]+/METADATA", file)]
            further = map(
                Requirement, email.message_from_bytes(wheel.read(metadata)).get_all("Requires-Dist", [])
            )
        extras = [{"extra": extra} for extra in ("", *need.extras)]
        waiting += [each for each in further if not each.marker or any(map(each.marker.evaluate, extras))]
    assert needed == versions.keys()
