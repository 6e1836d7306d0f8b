"""Set-up on machines as people have them. The bridge runs under plain Node, with real pip and uv."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_sounder.dsh import bootstrap
from dsh_sounder.dsh.bootstrap import files
from dsh_sounder.dsh.bootstrap.mirror import mirror_address
from dsh_sounder.messages import entries
from testbed import pins, programs
from testbed.server import wait_for

BRIDGE = pins.PINS.with_name("bundle")
PYTHON = Path(sys._base_executable).resolve()

windows_only = pytest.mark.skipif(os.name != "nt", reason="only Windows behaves so")


@pytest.fixture
def set_up(dsh, index):
    """Runs set-up once, with the one Python on PATH unless the test has chosen otherwise."""
    node = programs.require("node")
    dsh.env |= {"PATH": str(PYTHON.parent), "PIP_INDEX_URL": index.address}

    def run(*mirror):
        command = [node, pins.ROOT / "testbed/set_up.js", BRIDGE.as_uri(), *mirror]
        outcome = json.loads(subprocess.check_output(command, env=dsh.environment()))
        return SimpleNamespace(**outcome, **outcome["states"][-1])

    return run


@pytest.fixture
def other_python(dsh, only_on_path):
    """A second installation, first on PATH, which runs `code` whenever it starts."""

    def make(code=""):
        prefix, library = dsh.folder / "other python", Path(sysconfig.get_path("stdlib"))
        (own := prefix / "lib" / library.name).mkdir(parents=True)
        for part in library.iterdir():
            if part.name not in ("sitecustomize.py", "__pycache__"):
                (own / part.name).symlink_to(part)
        for shared in library.parent.glob("*.so*"):
            (prefix / "lib" / shared.name).symlink_to(shared)
        (own / "sitecustomize.py").write_text(f"import os, sys; {code}")
        (prefix / "bin").mkdir()
        shutil.copy(PYTHON, prefix / "bin/python3")
        dsh.env["PATH"] = f"{prefix / 'bin'}{os.pathsep}{only_on_path('python3')}"
        return prefix / "bin/python3"

    return make


@pytest.fixture
def dead_mirror():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unlistening.getsockname()[1]}/simple/"


def loads(outcome):
    return subprocess.run([outcome.command, *outcome.args, "check"]).returncode == 0


def one_line(outcome):
    assert outcome.phase == "failed"
    assert all(len(text) < 500 and text.isprintable() for text in (outcome.message, *outcome.text.values()))
    return outcome.text


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("sys.modules['_sqlite3'] = None", "_sqlite3"),
        ("sys.modules['_ssl'] = None", "_ssl"),
        ("sys.maxsize = 2**31 - 1", "32-bit"),
        ("sys.modules['msgspec._core'] = None", "msgspec._core"),
        ("sys.argv[1:] == ['check'] and os._exit(139)", "cannot run"),
    ],
    ids=["no sqlite", "no ssl", "32-bit", "no native modules", "crash"],
)
def test_a_python_that_cannot_run_the_worker_gives_way(dsh, set_up, other_python, fault, cause):
    odd = other_python(fault)
    with_the_next, dsh.env["PATH"] = dsh.env["PATH"], str(odd.parent)
    text = one_line(set_up())
    assert cause in text["en"]
    assert "python.org" in text["zh"]

    dsh.env["PATH"] = with_the_next
    assert Path(set_up().command).resolve() == PYTHON


def test_a_python_that_changes_or_vanishes_leads_to_a_rebuild(set_up, other_python, index):
    python = other_python()
    first = set_up()
    assert Path(first.command).resolve() == python

    os.utime(python, (1, 1))  # a patch release, under which the libraries still load
    assert (set_up().command, index.downloads("msgspec")) == (first.command, 1)

    os.utime(python, (2, 2))  # a feature release, under which they do not
    next(Path(first.command).parents[1].rglob("msgspec/_core*.so")).write_bytes(b"for another Python")
    second = set_up()
    assert second.command != first.command
    assert loads(second)

    python.unlink()
    assert loads(set_up())


def test_a_damaged_environment_is_built_again(set_up):
    first = set_up()
    shutil.rmtree(bootstrap.libraries_in(Path(first.command).parents[1]) / "msgspec")
    worker = subprocess.run([first.command, *first.args], capture_output=True, stdin=subprocess.DEVNULL)

    assert b"built again" in worker.stderr
    assert loads(set_up())


def test_pips_settings_choose_the_mirror_and_nothing_else(dsh, set_up, index):
    stray = dsh.folder / "stray"
    (dsh.folder / "old.txt").write_text("msgspec<0.1")
    (conf := dsh.folder / "pip.conf").write_text(
        f"[global]\nindex-url = {index.url}/elsewhere/\nquiet = 2\nrequire-virtualenv = true\n"
        f"target = {stray}\nconstraint = {dsh.folder / 'old.txt'}\n"
        f"[install]\nindex-url = {index.address}\nprefix = {stray}\nuser = true\ndry-run = true\n",
        "locale",
    )
    dsh.env |= {"PIP_CONFIG_FILE": str(conf), "PIP_INDEX_URL": None, "PIP_ROOT": str(stray)}
    outcome = set_up()

    assert loads(outcome)
    assert not stray.exists()
    counts = [(state["done"], state["total"]) for state in outcome.states if "done" in state]
    assert len(counts) > 1
    assert counts == sorted(counts)


@pytest.mark.parametrize("tool", ["pip", "uv"])
def test_a_mirror_that_is_down_is_one_line_and_another_can_be_entered(
    dsh, set_up, index, dead_mirror, tool, request
):
    dsh.env["PIP_INDEX_URL"] = dead_mirror.replace("//", "//me:hunter2@")
    if tool == "uv":
        request.getfixturevalue("other_python")("sys.modules['pip'] = None")
        dsh.env["PATH"] += f"{os.pathsep}{request.getfixturevalue('only_on_path')('uv')}"
        dsh.env["UV_HTTP_RETRIES"] = "0"
    down = set_up()
    assert down.askMirror
    assert f"无法从 {dead_mirror.split('/')[2]} 下载" in one_line(down)["zh"]
    assert "PIP_INDEX_URL" in down.message
    assert "hunter2" not in f"{down}{(dsh.home / 'sounder/environments/setup.log').read_text('utf-8')}"

    mistyped = set_up("清华 镜像")
    assert (mistyped.askMirror, mistyped.mirror) == (True, "清华 镜像")
    assert "not the address" in one_line(mistyped)["en"]

    assert loads(set_up(f" {index.url} "))
    assert {request.headers["User-Agent"].partition("/")[0] for request in index.requests} == {tool}
    next(dsh.home.glob("sounder/environments/*.json")).unlink()
    assert set_up().phase == "ready"  # it is remembered


@pytest.mark.parametrize(("fault", "words"), [("hash", "copy of msgspec"), ("path", "no package mirror")])
def test_a_mirror_with_the_wrong_files_is_named(dsh, set_up, index, fault, words):
    index.damaged = "msgspec"
    if fault == "path":
        dsh.env["PIP_INDEX_URL"] = f"{index.url}/help/"
    outcome = set_up()

    assert outcome.askMirror
    assert words in one_line(outcome)["en"]


def test_a_python_with_no_pip_gets_one(set_up, other_python, dsh):
    pytest.importorskip("ensurepip")
    python = other_python("sys.prefix == sys.base_prefix and sys.modules.update(pip=None)")
    dsh.env["PATH"] = str(python.parent)
    assert loads(set_up())


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        ("mirror.example", "https://mirror.example/simple/"),
        ("ｈｔｔｐｓ：／／mirror。example／pypi／simple\u3000", "https://mirror.example/pypi/simple/"),
        ('"http://10.0.0.8:8081/repository/pypi/"', "http://10.0.0.8:8081/repository/pypi/simple/"),
        ("pip install -i https://mirror.example/simple some-package", "https://mirror.example/simple/"),
        ("https://me:hunter2@mirror.example/simple", None),
        ("ftp://mirror.example", None),
        ("https://mirror.example:eighty", None),
    ],
)
def test_a_mirror_as_people_type_it(typed, address):
    if address:
        assert mirror_address(typed) == address
    else:
        with pytest.raises(bootstrap.SetupError):
            mirror_address(typed)


@given(st.lists(st.sampled_from(["https://", "http:", "a.b", *"/:@[]?#-. \n'"]) | st.text(max_size=2)))
def test_anything_typed_as_a_mirror_is_an_address_or_refused(parts):
    try:
        address = mirror_address("".join(parts))
    except bootstrap.SetupError:
        return
    assert address.startswith(("http://", "https://"))
    assert address.isprintable()
    assert "@" not in address.split("/")[2]


def test_set_up_says_exactly_the_entries_of_its_catalogue():
    scripts = [*BRIDGE.parent.glob("bootstrap/*.py"), BRIDGE.with_name("launch.py")]
    code = "".join(
        file.read_text("utf-8") for file in (*scripts, BRIDGE / "runtime.js", BRIDGE / "interpreters.js")
    )
    said = {
        *re.findall(r'[Ss]entence\(\s*"(\w+)"', code),
        *re.findall(r"(?:id:|askMirror \?|(?<=_download') :) '(\w+)'", code),
    }
    assert said == entries("setup_script").keys()


def test_a_printed_command_can_be_pasted():
    line = bootstrap.command_line(r"C:\Users\张 三\it's.cmd", "doctor")
    if os.name == "nt":
        assert line == r"& 'C:\Users\张 三\it''s.cmd' doctor"
    else:
        assert shlex.split(line) == [r"C:\Users\张 三\it's.cmd", "doctor"]


@windows_only
def test_a_file_that_a_scanner_holds_is_replaced_once_it_lets_go(tmp_path, monkeypatch):
    (path := tmp_path / "record").write_bytes(b"old")
    with path.open("rb") as scanner:
        monkeypatch.setattr(files.time, "sleep", lambda _: scanner.close())
        bootstrap.write_file(path, b"new")
        assert scanner.closed
    assert path.read_bytes() == b"new"


@windows_only
def test_a_folder_in_use_goes_once_it_is_free(tmp_path):
    (folder := bootstrap.unused_path(tmp_path / "environment")).mkdir()
    (tmp_path / "other").touch()
    with (folder / "library.pyd").open("wb"):
        bootstrap.delete(folder)
        assert folder.exists()
    wait_for(lambda: not folder.exists())
    assert (tmp_path / "other").exists()
