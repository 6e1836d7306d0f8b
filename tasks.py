"""Usage: python tasks.py COMMAND [ARGUMENTS]

  search "query" [flags]           search from the terminal
  test [pytest arguments]          run the tests
  demo "query"                     offline: show what real DSH's model receives for a query
  windows [pytest arguments]       run the tests on Python for Windows, under Wine
  newest [pytest arguments]        run the tests on the newest Python that we support
  check                            lint, formatting, types, layers and generated files
  bench NAME                       run one of benchmarks/
  pack --platform NAME             build the offline package, in dist/
  install, doctor, mcp, ...        any other command of dsh-sounder

Each command first installs what it needs into .venv.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
NEWEST_PYTHON = "3.14"
NEWEST = ROOT / ".cache" / f"python{NEWEST_PYTHON}"
VENV = NEWEST / "venv" if os.environ.pop("TASKS_ON_NEWEST", "") else ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / ("python.exe" if os.name == "nt" else "python")
JS_CHECKER = ("typescript@7.1.2", "@types/node@20.19.43")


def say(text):
    print(text, file=sys.stderr, flush=True)


def once(name, contents, command):
    """Run a set-up command, unless it has already succeeded for these contents."""
    stamp, contents = VENV / f"{name}.done", f"{ROOT}\n{contents}"
    if stamp.exists() and stamp.read_text("utf-8") == contents:
        return
    say(f"Setting up {name} in {VENV.name} (first time only) ...")
    # Standard input and output belong to the command that follows: it may be piped, or speak MCP.
    if subprocess.call(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        sys.exit(f"Could not set up {name}. Check the network and your package mirror, then try again.")
    stamp.write_text(contents, "utf-8")


def pip(*arguments):
    return [PYTHON, "-m", "pip", "install", "-qq", "--no-compile", "--disable-pip-version-check", *arguments]


def set_up_runtime():
    import tomllib

    if not PYTHON.exists():  # a dead link, once the Python that it was made from has been removed
        shutil.rmtree(VENV, ignore_errors=True)
    if not any(SCRIPTS.glob("pip*")) and subprocess.call(
        [sys.executable, "-m", "venv", VENV], stdout=sys.stderr
    ):
        sys.exit("Could not make .venv. On Debian and Ubuntu, run `sudo apt install python3-venv` first.")
    keep_path_files_ascii()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    once("dsh-sounder", (project["dependencies"], project["scripts"]), pip("--editable", ROOT))
    keep_path_files_ascii()


def keep_path_files_ascii():
    """pip names the clone in UTF-8, and Python 3.11 on Chinese Windows dies reading that as GBK."""
    for file in VENV.glob(f"{'Lib' if os.name == 'nt' else 'lib/*'}/site-packages/*dsh_sounder*.pth"):
        if not file.read_bytes().isascii():
            file.write_text(f"import sys; sys.path.append({str(ROOT / 'src')!a})\n", "ascii")


def set_up_requirements(name, file):
    once(name, file.read_text("utf-8"), pip("--requirement", file))


def set_up_development():
    set_up_runtime()
    set_up_requirements("development tools", ROOT / "requirements-dev.txt")


def run(*command, cwd=ROOT):
    """Hand over to the command, with the environment's programs first on PATH."""
    os.environ["PATH"] = os.pathsep.join([str(SCRIPTS), os.environ.get("PATH", os.defpath)])
    os.chdir(cwd)
    if os.name == "nt":  # exec does not wait there
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def test(*arguments):
    set_up_development()
    # Instant once done. If it fails, only the tests that serve these wheels are skipped.
    subprocess.call([PYTHON, "-m", "testbed.pins", "download"], cwd=ROOT)
    run(PYTHON, "-m", "pytest", "--dist", "loadgroup", *arguments)  # the browser tests share one DSH


def windows(*arguments):
    if sys.platform != "linux":
        sys.exit("This runs Wine on Linux. On Windows itself, run `python tasks.py test`.")
    set_up_development()
    # On Windows a test that times out takes its process along, so tests run in workers that can be replaced.
    pytest = ["-m", "pytest", "-p", "testbed.wine_faults", "-p", "no:cacheprovider", "--color=no"]
    run(PYTHON, "-m", "testbed.wine", *pytest, "-n2", "--dist=loadgroup", "--timeout=240", *arguments)


def newest(*arguments):
    name = f"python{NEWEST_PYTHON}"
    python = shutil.which(name) or NEWEST / "bin" / name
    if not Path(python).exists():
        if not (micromamba := shutil.which("micromamba")):
            sys.exit(f"Put {name} on PATH, or micromamba, which fetches it from conda-forge.")
        subprocess.check_call(
            [micromamba, "create", "-qy", "-p", NEWEST, "-c", "conda-forge", f"python={NEWEST_PYTHON}"]
        )
    sys.exit(
        subprocess.call([python, __file__, "test", *arguments], env=os.environ | {"TASKS_ON_NEWEST": "1"})
    )


def pack(*arguments):
    set_up_development()
    run(PYTHON, "-m", "testbed.offline_package", *arguments)


def demo(*words):
    set_up_development()
    run(PYTHON, "-X", "utf8", "-m", "testbed.demo", *words)


def bench(name="", *arguments):
    names = sorted(main.parent.name for main in ROOT.glob("benchmarks/*/__main__.py"))
    if name not in names:
        say(f"Usage: python tasks.py bench {'|'.join(names)}")
        sys.exit(2)
    set_up_development()
    requirements = ROOT / "benchmarks" / name / "requirements.txt"
    if requirements.exists():
        set_up_requirements(f"the {name} benchmark", requirements)
    run(PYTHON, "-X", "utf8", "-m", f"benchmarks.{name}", *arguments)


def check(*_):
    npm, node = shutil.which("npm"), shutil.which("node")
    if not (npm and node):
        sys.exit("Checking the JavaScript needs Node.js 20 or later, with npm.")
    set_up_development()
    flags = ["--no-save", "--no-audit", "--no-fund", "--ignore-scripts", "--loglevel=error"]
    once("the JavaScript checker", JS_CHECKER, [npm, "install", "--prefix", VENV, *flags, *JS_CHECKER])
    checks = {
        "lint": [PYTHON, "-m", "ruff", "check"],
        "formatting": [PYTHON, "-m", "ruff", "format", "--check"],
        "Python types": [PYTHON, "-m", "mypy", "src", "tools"],
        "layers": [SCRIPTS / "lint-imports"],
        "JavaScript types": [node, VENV / "node_modules/typescript/bin/tsc", "--project", "jsconfig.json"],
        "generated files": [PYTHON, "-m", "tools.generate", "--check"],
    }
    failed = []
    for name, command in checks.items():
        say(f"Checking {name} ...")
        if subprocess.call(command, cwd=ROOT):
            failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}.")
    say("All checks passed.")


def main(command="--help", *arguments):
    if sys.version_info < (3, 11):  # noqa: UP036 - this file runs before anything has checked the version
        sys.exit(f"dsh-sounder needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    tasks = {task.__name__: task for task in (test, windows, newest, demo, bench, check, pack)}
    if command in ("-h", "--help", "help"):
        print(__doc__, end="")
    elif command in tasks:
        tasks[command](*arguments)
    else:
        set_up_runtime()
        run(SCRIPTS / "dsh-sounder", command, *arguments, cwd=Path.cwd())


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
