"""Running the programs of set-up, and never leaving one behind."""

import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

Command = Sequence[str | Path]

NO_WINDOW: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def run(
    command: Command,
    folder: Path,
    env: Mapping[str, str] | None = None,
    on_line: Callable[[str], None] | None = None,
    encoding: str = "utf-8",
) -> tuple[bool, str]:
    """Whether it succeeded, and all that it printed. A program that cannot start is one that failed."""
    lines = []
    try:
        with subprocess.Popen(
            command,
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding=encoding,
            errors="replace",
            creationflags=NO_WINDOW,
        ) as process:
            for line in process.stdout or ():
                lines.append(line)
                if on_line:
                    on_line(line)
    except OSError as error:
        return False, str(error)
    return process.returncode == 0, "".join(lines)


def without_logins(output: str) -> str:
    return re.sub(r"//[^/\s]*@", "//", output)


def last_line(output: str) -> str:
    return without_logins(output).strip().rpartition("\n")[2].strip().rstrip(".")[:300]


def stop_with_parent() -> None:
    """Ends this process and all beneath it once stdin closes, however the parent ended."""
    if sys.platform == "win32":
        import ctypes

        # Windows ends a dead Node's children at once, but not theirs. A job of our own takes those along.
        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        limits = (ctypes.c_uint32 * 36)()  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION
        limits[4] = 0x2000  # LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        kernel.SetInformationJobObject(job, 9, limits, ctypes.sizeof(limits))
        kernel.AssignProcessToJobObject(job, ctypes.c_void_p(-1))
    elif os.getpgrp() != os.getpid():
        os.setpgrp()

    def watch() -> None:
        os.read(0, 1)
        if sys.platform != "win32":
            os.killpg(os.getpid(), signal.SIGKILL)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
