"""Runs Python for Windows under Wine, with real DSH for Windows: `python -m testbed.wine [ARGUMENTS]`.

With no arguments it only sets up. The user is called 张 三, the code page is 936, and loopback is the only
network. It needs root on Debian x86-64, and micromamba. Everything goes into .cache/wine.

Debian 12's Wine 8 can run neither DSH nor our HTTP client, so Debian 13's is unpacked into a chroot.
"""

import codecs
import fcntl
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from testbed import pins

HOME = (pins.ROOT / ".cache/wine").resolve()
CHROOT = HOME / "root"
PREFIX = CHROOT / "prefix"
DRIVE = PREFIX / "drive_c"

DEBIAN = "trixie"
PYTHON = "3.12"  # the desktop app's
VENV_PYTHON = r"C:\venv\Scripts\python.exe"
PROGRAMS = ("apt-get", "dpkg-deb", "unshare", "ip", "localedef", "micromamba")
LINUX_ONLY_TOOLS = ("import-linter", "mypy", "ruff", "types-")

ENVIRONMENT = {
    "PATH": "/usr/lib/wine",
    "HOME": "/tmp",
    "XDG_RUNTIME_DIR": "/tmp",
    "USER": "张 三",
    "LOCPATH": "/locale",
    "LC_ALL": "zh_CN.UTF-8",  # from which Wine takes the code page
    "WINEPREFIX": "/prefix",
    "WINESERVER": "/usr/lib/wine/wineserver64",
    "WINEPATH": r"C:\py;C:\node",
    "WINEDEBUG": "-all",
    # No .NET, browser or debugger. Microsoft's C runtime, because Wine's reports no busy file lock.
    "WINEDLLOVERRIDES": "mscoree=;mshtml=;winedbg.exe=d;ucrtbase=n,b",
    "DSH_SOUNDER_WINE": "1",
}
_ENTER = """
ip link set lo up
mount --rbind /dev "$0/dev"
mount -t proc proc "$0/proc"
mkdir -p "$0/sys/devices/system/cpu"
mount --bind -o ro /sys/devices/system/cpu "$0/sys/devices/system/cpu"
mount --bind . "$0/repo"
exec chroot "$0" env -i -C /repo "$@"
"""


def in_chroot(*command: str) -> int:
    """The command gets namespaces of its own, so that Wine's server and services end with it."""
    unshare = ["unshare", "--net", "--mount", "--pid", "--kill-child", "sh", "-ec", _ENTER, CHROOT]
    variables = [f"{name}={value}" for name, value in ENVIRONMENT.items()]
    # Python for Windows cannot start under Wine unless all three streams are pipes.
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*unshare, *variables, *command], cwd=pins.ROOT, **streams) as process:
        process.stdin.close()
        try:
            for text in codecs.iterdecode(iter(process.stdout.read1, b""), "gbk", "replace"):
                print(text.replace("\r", ""), end="", flush=True)
        except KeyboardInterrupt:
            process.kill()
            raise
    return process.returncode


def wine(*command: str) -> int:
    # Tests write to the registry, and one that is killed cannot put it back.
    shutil.copy(HOME / "user.reg", PREFIX)
    # Through a shell, as the namespace's first process has to reap orphans.
    return in_chroot("/bin/dash", "-c", 'wine64 "$@"; exit', "-", *command)


def must(status: int) -> None:
    if status:
        sys.exit(f"Could not set up Wine. To start again, delete {HOME}.")


def run(*command: str | Path, **options) -> None:
    must(subprocess.run(command, **options).returncode)


def unpack_wine() -> None:
    apt = HOME / "apt"
    for folder in ("lists/partial", "archives/partial", "empty"):
        (apt / folder).mkdir(parents=True, exist_ok=True)
    mirrors = subprocess.check_output(["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"])
    if not mirrors:
        sys.exit("apt knows no Debian mirror. Run `apt-get update` first.")
    (apt / "sources.list").write_text(f"deb {mirrors.split()[0].decode()} {DEBIAN} main\n")
    (apt / "status").touch()  # so nothing counts as installed
    settings = {
        "Dir::Etc::sourcelist": apt / "sources.list",
        "Dir::Etc::sourceparts": apt / "empty",
        "Dir::State::lists": apt / "lists",
        "Dir::State::status": apt / "status",
        "Dir::Cache": apt,
        "Debug::NoLocking": 1,
        "APT::Sandbox::User": "root",
    }
    apt_get = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    run(*apt_get, "update")
    run(*apt_get, "install", "--download-only", "--no-install-recommends", "wine64", "coreutils", "dash")
    for folder in ("dev", "proc", "repo", "tmp", "locale"):
        (CHROOT / folder).mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        list(threads.map(lambda deb: run("dpkg-deb", "-x", deb, CHROOT), apt.glob("archives/*.deb")))
    shutil.rmtree(apt)

    # What the packages' own install scripts would have done.
    for folder in ("bin", "lib", "lib64"):
        if not (CHROOT / folder).is_symlink():
            (CHROOT / folder).symlink_to(f"usr/{folder}")
    (CHROOT / "etc/hosts").write_text("127.0.0.1 localhost\n::1 localhost\n")
    zlib = bytearray((CHROOT / "usr/x86_64-w64-mingw32/lib/zlib1.dll").read_bytes())
    zlib[64:96] = b"Wine builtin DLL".ljust(32, b"\0")
    (CHROOT / "usr/lib/x86_64-linux-gnu/wine/x86_64-windows/zlib1.dll").write_bytes(zlib)

    run("localedef", "-i", "zh_CN", "-f", "UTF-8", CHROOT / "locale/zh_CN.UTF-8")
    must(in_chroot("/bin/dash", "-ec", "wine64 wineboot --init; wineserver64 --wait"))
    shutil.copy(PREFIX / "user.reg", HOME)


def install_python_and_node() -> None:
    create = ["micromamba", "create", "-qy", "-r", HOME / "mamba", "--platform=win-64", "-c", "conda-forge"]
    for folder, packages in {"py": [f"python={PYTHON}", "pip"], "node": ["nodejs=22"]}.items():
        shutil.rmtree(DRIVE / folder, ignore_errors=True)
        run(*create, "-p", DRIVE / folder, *packages, env=os.environ | {"CONDA_OVERRIDE_WIN": "10"})
    # Run from Linux, micromamba lays pip out as for Unix.
    shutil.copytree(DRIVE / f"py/lib/python{PYTHON}", DRIVE / "py/Lib", dirs_exist_ok=True)
    shutil.rmtree(DRIVE / "py/lib")
    shutil.rmtree(HOME / "mamba")


def requirements() -> str:
    tools = (pins.ROOT / "requirements-dev.txt").read_text().splitlines()
    project = pins.project()
    needs = [*project["project"]["dependencies"], *project["build-system"]["requires"], "editables", "pip"]
    return "\n".join([*needs, *(tool for tool in tools if not tool.startswith(LINUX_ONLY_TOOLS))])


def install_libraries() -> None:
    libraries = DRIVE / "venv/Lib/site-packages"
    shutil.rmtree(DRIVE / "venv", ignore_errors=True)
    must(wine(r"C:\py\python.exe", "-m", "venv", "--without-pip", r"C:\venv"))
    run(
        *(sys.executable, "-m", "uv", "pip", "install", "-q", "--target", libraries, "--link-mode=copy"),
        *("--python-platform", pins.SYSTEMS["windows-x64"].triple, "--python-version", PYTHON),
        *("--only-binary=:all:", "-r", "-"),
        input=requirements().encode(),
    )
    shutil.copy(libraries / "bin/uv.exe", DRIVE / "venv/Scripts")
    must(
        wine(
            VENV_PYTHON,
            "-m",
            "pip",
            "install",
            "-q",
            "--no-index",
            "--no-deps",
            "--no-build-isolation",
            "-e.",
        )
    )


def once(step: Callable[[], None], contents: str) -> None:
    stamp = HOME / f"{step.__name__}.done"
    if not (stamp.exists() and stamp.read_text() == contents):
        print(f"Wine: {step.__name__.replace('_', ' ')} (first time only) ...", file=sys.stderr, flush=True)
        step()
        stamp.write_text(contents)


def main(*arguments: str) -> int:
    if os.geteuid() or platform.machine() != "x86_64":
        sys.exit("This needs root on Debian x86-64, for its chroot and namespaces.")
    if lacking := [name for name in PROGRAMS if not shutil.which(name)]:
        sys.exit(f"Install {', '.join(lacking)} first. CONTRIBUTING.md says how.")
    HOME.mkdir(parents=True, exist_ok=True)
    with (HOME / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # a second run would join the first one's server, and its network
        once(unpack_wine, DEBIAN)
        once(install_python_and_node, PYTHON)
        once(install_libraries, f"{PYTHON}\n{requirements()}")
        pins.download(pins.WHEELS.with_name(f"win32-{PYTHON}"), pins.SYSTEMS["windows-x64"], PYTHON)
        return wine(VENV_PYTHON, *arguments) if arguments else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
