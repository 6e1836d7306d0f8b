"""The way from DSH's `web_search` to the worker: the profile, the provider that wins, and the interpreter."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from dsh_sounder.doctor.findings import Finding, from_error
from dsh_sounder.dsh.profile.ignored_rows import ignored_rows
from dsh_sounder.dsh.profile.patch import Patch
from dsh_sounder.dsh.profile.profiles import (
    PACKAGE,
    PATCH_FILE,
    PROVIDER,
    ROW,
    Entry,
    Profile,
    evaluate,
    read_manifest,
)
from dsh_sounder.errors import SettingsError
from dsh_sounder.settings.changes import main_key
from dsh_sounder.text.cleaning import one_line, shorten
from dsh_sounder.version import __version__

START_SECONDS = 30
OLDEST_DSH = (0, 1, 7)  # as in package.json


def check_dsh(home: Path, profiles: list[Profile]) -> Iterator[Finding]:
    names = ", ".join(profile.name for profile in profiles) or "none"
    yield Finding("home", "ok" if profiles else "note", f"{home}, with the profiles: {names}.")
    program = shutil.which("dsh")
    # Windows looks in the open project first, whose files must not be run.
    if not program or not Path(program).is_absolute():
        yield Finding("version", "note", "No `dsh` is on PATH. The desktop app and the SDK need none.")
    elif not (found := re.search(r"(\d+)\.(\d+)\.(\d+)\S*", _run([program, "--version"]).stdout)):
        yield Finding("version", "note", f"{program} does not tell its version.")
    elif tuple(map(int, found.groups())) < OLDEST_DSH:
        yield Finding(
            "version",
            "warn",
            f"DSH {found[0]} is too old for the plugin, and may skip it and bill its own search.",
            f"Upgrade DSH to {'.'.join(map(str, OLDEST_DSH))} or later.",
        )
    else:
        yield Finding("version", "ok", f"DSH {found[0]}.")


def is_meant_to_search(profile: Profile) -> bool:
    """Whether anything in the profile expects the plugin. One that cannot be read may."""
    try:
        entries = profile.entries()
        pinned = entries.get("web", Entry()).config.get("searchProvider") == PROVIDER
        return pinned or ROW in entries or PACKAGE in profile.bundles()
    except (SettingsError, OSError):
        return True


def check_profile(profile: Profile) -> tuple[list[Finding], bool]:
    """Also says whether the profile has settings that can be tried."""
    try:
        entries = profile.entries()
        web, _ = (entries.get(row, Entry()).config for row in ("web", ROW))
    except (SettingsError, OSError) as error:
        return [Finding("profile", "fail", str(error))], False
    findings = list(_check_patches(profile, entries))
    try:
        findings += [_check_plugin(profile, entries.get(ROW)), _check_provider(profile, entries.get(ROW))]
        if ROW in entries:
            profile.config()
    except SettingsError as error:  # only a `!!js` value is left to object to, and DSH can run it
        return [*findings, from_error("settings", error, "warn")], False
    if ROW not in entries:
        return findings, False
    if web and not web.get("fetchProvider"):
        problem = f"The `web` row in {entries['web'].set_by['config'].name} drops `fetchProvider`"
        findings.append(
            Finding("tools", "warn", f"{problem}, which breaks web_fetch.", "Add `fetchProvider: http`.")
        )
    return [*findings, *_check_tool(profile), _check_interpreter(profile)], True


def _install(profile: Profile) -> str:
    return f"Run `dsh-sounder install --profile {profile.name}`, then restart DSH."


def _check_patches(profile: Profile, entries: dict[str, Entry]) -> Iterator[Finding]:
    for layer in profile.layers():
        if layer.is_bundle:
            continue
        if Patch(Path(layer.name)).is_blank:
            problem = f"{layer.name} holds no list, so DSH does not start."
            yield Finding("profile", "fail", problem, "Add a line `[]` to it.")
        for ignored, fix in ignored_rows(layer, entries) if ROW in entries else ():
            yield Finding("profile", "warn", ignored, fix)
    web = entries.get("web", Entry())
    if web.fields.get("disabled") is True:
        problem = f"{web.set_by['disabled'].name} switches the `web` row off, so there is no web_search."
        yield Finding("tools", "fail", problem, "Delete that row's `disabled` line.")


def _check_plugin(profile: Profile, ours: Entry | None) -> Finding:
    folder = profile.package_folder()
    if ours is None:
        if PACKAGE in profile.bundles():
            problem = "is listed, but its files are missing or damaged, so DSH skips it"
        else:
            problem = "is switched off" if folder else "is not installed"
        return Finding("plugin", "fail", f"{PACKAGE} {problem}.", _install(profile))
    if "disabled" in ours.fields:
        layer = ours.set_by["disabled"].name
        if evaluate(ours.fields["disabled"], profile.home, layer):
            return Finding(
                "plugin",
                "fail",
                f"The component `{ROW}` is switched off in {layer}.",
                "Switch it on in the Plugins page, or delete its `disabled` line. Then restart DSH fully.",
            )
    version = read_manifest(folder / "package.json").get("version") if folder else __version__
    if version != __version__:
        problem = f"The profile has {PACKAGE} {version}, but these checks run on {__version__}."
        return Finding("plugin", "warn", problem, _install(profile))
    source = ours.set_by.get("config", ours.set_by["id"])
    origin = "its default settings" if source.is_bundle else f"the settings in {source.name}"
    return Finding("plugin", "ok", f"{PACKAGE} {version}, with {origin}.")


def _check_provider(profile: Profile, ours: Entry | None) -> Finding:
    provider, layer = profile.provider()
    layer = f"the bundle {layer}" if layer in profile.bundles() else layer
    if not provider and (provider := os.environ.get("DSH_WEB_SEARCH_PROVIDER")):
        layer = "$DSH_WEB_SEARCH_PROVIDER"
    config = ours.config if ours else {}
    aliases = [
        evaluate(value, profile.home, ROW) for key, value in config.items() if main_key(key) == "providerId"
    ]
    if ours and provider in (PROVIDER, *aliases):
        return Finding("provider", "ok", f"web_search goes to `{provider}`, as set by {layer}.")
    if not provider:
        problem = f"The `web` row from {layer} names no `searchProvider`, so DSH cannot choose one."
    elif provider == PROVIDER:
        problem = f"{layer} sends web_search to `{PROVIDER}`, which is not registered."
    else:
        problem = f"web_search goes to `{provider}` instead of {PACKAGE}, as set by {layer}."
    if layer == str(profile.home / PATCH_FILE) and provider != PROVIDER:
        fix = f"That file overrides every profile. In its `web` row, set `searchProvider: {PROVIDER}`."
        return Finding("provider", "fail", problem, fix)
    return Finding("provider", "fail", problem, _install(profile))


def _check_tool(profile: Profile) -> Iterator[Finding]:
    # Where sessions have presets, a bundle switches this row off and each preset mounts its own.
    if profile.name == "desktop" or "@deepseek-ai/dsh-web-app" in profile.bundles():
        return
    rows = [(layer, row) for layer in profile.layers() for row in layer.rows]
    switches = [(layer, row) for layer, row in rows if row.get("id") == "tool-web" and "disabled" in row]
    for layer, row in switches[-1:]:
        if row["disabled"] is True:
            yield Finding(
                "tools",
                "warn" if layer.is_bundle else "fail",
                f"{layer.name} switches `tool-web` off, which is the row that provides web_search.",
                "Use a preset that mounts it." if layer.is_bundle else "Delete that row's `disabled` line.",
            )


def _check_interpreter(profile: Profile) -> Finding:
    python, folder = profile.interpreter(), profile.package_folder()
    if not (python and folder):
        problem = (
            "The plugin's Python environment is not built. The first search must download its libraries."
        )
        return Finding("python", "warn", problem, _install(profile))
    # With no input the worker loads everything, and then exits.
    done = _run([python, "-I", "-X", "utf8", folder / "src/dsh_sounder/dsh/launch.py"], profile.home)
    if done.returncode == 0:
        return Finding("python", "ok", f"The worker starts on {python}.")
    said = shorten(one_line(done.stderr.strip().rpartition("\n")[2]), 600) or f"exit status {done.returncode}"
    if os.environ.get("DSH_SOUNDER_PYTHON", "").strip():
        fix = "Point DSH_SOUNDER_PYTHON at a Python 3.11+ that has the libraries, or unset it."
    else:
        fix = f"Delete {profile.home / 'sounder' / 'environments'}. {_install(profile)}"
    return Finding("python", "fail", f"The worker does not start on {python}: {said}", fix)


def _run(command: list[str | Path], folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=START_SECONDS,
        )
    except OSError as error:
        return subprocess.CompletedProcess(command, 1, "", error.strerror or "")
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 1, "", f"still running after {START_SECONDS} s")
