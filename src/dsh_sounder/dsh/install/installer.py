"""Puts the bundle into a profile, and takes it out, with neither Node nor pnpm."""

import contextlib
import dataclasses
import json
from pathlib import Path
from typing import Any

from dsh_sounder.dsh import bootstrap
from dsh_sounder.dsh.bootstrap import Report, write_file
from dsh_sounder.dsh.install import bundle_files
from dsh_sounder.dsh.install.copy_libraries import copy_libraries
from dsh_sounder.dsh.install.installed_settings import Change, inherited, settle
from dsh_sounder.dsh.profile.ignored_rows import ignored_rows
from dsh_sounder.dsh.profile.patch import Patch, Row
from dsh_sounder.dsh.profile.profiles import (
    BASE_BUNDLE,
    PACKAGE,
    PATCH_FILE,
    PROVIDER,
    ROW,
    Entry,
    Layer,
    Profile,
    all_profiles,
    compose,
    read_manifest,
)
from dsh_sounder.errors import SettingsError

# The profiles that DSH makes on first use, and the bundle that each has above the base.
SHIPPED_PROFILES = {
    "web": "@deepseek-ai/dsh-web-app",
    "headless": "@deepseek-ai/dsh-headless",
    "sdk": "@deepseek-ai/dsh-sdk-app",
    "acp": "@deepseek-ai/dsh-acp-app",
}
# pnpm installs from here again whenever another plugin is added to the profile.
_SPECIFIER = f"file:../../{bootstrap.FOLDER}/bundle"
_OWN_PATCH = Path(__file__).parents[1] / "bundle" / PATCH_FILE


class NoWebTools(SettingsError):
    pass


@dataclasses.dataclass
class Outcome:
    profile: Profile
    changed: bool = False
    notes: list[str] = dataclasses.field(default_factory=list)
    warnings: list[str] = dataclasses.field(default_factory=list)


class Installation:
    """Making one checks everything and writes nothing, so a refusal leaves every profile as it was."""

    def __init__(self, profile: Profile, change: Change) -> None:
        self.profile = profile
        self.outcome = Outcome(profile)
        self.manifest = _manifest(profile)
        self.patch = Patch(profile.patch_path)
        self._displaced: Row | None = None

        bundles = self.manifest["dsh"]["profile"]["bundles"]
        if PACKAGE not in bundles:
            bundles.append(PACKAGE)
        own = Layer(PACKAGE, Patch(_OWN_PATCH).rows, is_bundle=True)
        self._bundles = [own if name == PACKAGE else profile.bundle_layer(name) for name in bundles]
        self._home = Layer(str(profile.home / PATCH_FILE), Patch(profile.home / PATCH_FILE).rows)
        without_us = self._compose(leave_out=PACKAGE)
        if "web" not in without_us and all(
            name.startswith("@deepseek-ai/") or name == PACKAGE for name in bundles
        ):
            raise NoWebTools("", f"The profile `{profile.name}` has no web tools: it lacks {BASE_BUNDLE}.")
        if ROW in without_us:
            raise SettingsError(
                "",
                f"{without_us[ROW].set_by['id'].name} inserts its own `{ROW}` row. Remove it, and try again.",
            )
        for problem, fix in ignored_rows(Layer(str(self.patch.path), self.patch.rows), self._compose()):
            raise SettingsError("", f"{problem} {fix}")
        self._write_settings(change, without_us)
        self._claim_search(without_us.get("web", Entry()).config)
        self._notice_overrides()

    def _compose(self, leave_out: str = "") -> dict[str, Entry]:
        bundles = (layer for layer in self._bundles if layer.name != leave_out)
        return compose([*bundles, Layer(str(self.patch.path), self.patch.rows)])

    def _write_settings(self, change: Change, without_us: dict[str, Entry]) -> None:
        ours = self._compose()[ROW]
        config = written = ours.config
        if ours.set_by["config"].name == PACKAGE:
            config = written = {}
            if found := inherited(without_us):
                config = found[1]
                self.outcome.notes.append(f"Took over the settings of {found[0]}, which you can now remove.")
        config, self.settings = settle(change(config), written, self.profile.home)
        _set_field(self.patch, ROW, "config", config)
        if ours.fields.get("disabled") is True:
            _set_field(self.patch, ROW, "disabled", False)

    def _claim_search(self, before: Row) -> None:
        """Usually the bundle's own patch is enough. It is not if anyone else configures `web`."""
        wanted = before | {"searchProvider": PROVIDER}
        now = self._compose().get("web", Entry()).config
        if before and now != wanted:
            if _last_row(self.patch, "web", "config") is not None:
                self._displaced = {"id": "web", "config": _only_provider(before)}
            _set_field(self.patch, "web", "config", wanted)

    def _notice_overrides(self) -> None:
        entries = compose([*self._bundles, Layer("", self.patch.rows), self._home])
        web, ours, warn = entries.get("web", Entry()), entries[ROW], self.outcome.warnings.append
        for problem, fix in ignored_rows(self._home, entries):
            warn(f"{problem} {fix}")
        if web.set_by.get("config") is self._home and web.config.get("searchProvider") != PROVIDER:
            warn(
                f"{self._home.name} overrides every profile, so searches will NOT use dsh-sounder. "
                f"In its `web` row, set `searchProvider: {PROVIDER}`."
            )
        if ours.set_by["config"] is self._home:
            warn(
                f"{self._home.name} overrides these settings, and the Plugins page cannot save. "
                f"Change them there, or remove its `{ROW}` row."
            )
        if ours.fields.get("disabled") and ours.set_by["disabled"] is self._home:
            warn(f"{self._home.name} switches the plugin off, so searches will fail. Remove its `{ROW}` row.")

    def write(self, files: bundle_files.Files) -> Outcome:
        """The manifest goes last: until it names the bundle, DSH does not load it."""
        profile = self.profile
        dependencies = self.manifest.setdefault("dependencies", {})
        placed = bundle_files.place(files, profile.folder / "node_modules" / PACKAGE)
        # The same files from the plugin manager stay that manager's to upgrade.
        if placed or PACKAGE not in dependencies:
            dependencies[PACKAGE] = _SPECIFIER
        if not profile.manifest_path.exists():
            self.outcome.notes.append("Created this profile.")
            if not (workspace := profile.folder / "pnpm-workspace.yaml").exists():
                write_file(workspace, b"packages:\n  - .\n\nnodeLinker: hoisted\nautoInstallPeers: false\n")
        if self._displaced:
            memory = Patch(_memory(profile))
            _set_field(memory, "web", "config", self._displaced["config"])
            write_file(memory.path, memory.content)
        edited = write_file(self.patch.path, self.patch.content)
        self.outcome.changed = _write_manifest(profile, self.manifest) or edited or placed
        return self.outcome


def install(installations: list[Installation], home: Path, report: Report) -> list[Outcome]:
    def fill(environment: Path) -> None:
        if not copy_libraries(environment):
            bootstrap.download(environment, report)

    files, staged = bundle_files.current(), home / bootstrap.FOLDER / "bundle"
    bundle_files.place(files, staged)
    before = bootstrap.ready_python(home)
    rebuilt = bootstrap.ensure_environment(home, fill, report, staged / "src") != before
    outcomes = [installation.write(files) for installation in installations]
    for outcome in outcomes:
        outcome.changed |= rebuilt
    return outcomes


def uninstall(profile: Profile) -> Outcome:
    outcome = Outcome(profile)
    others = [profile.bundle_layer(name) for name in profile.bundles() if name != PACKAGE]
    manifest, patch = read_manifest(profile.manifest_path), Patch(profile.patch_path)
    our_ids = [PROVIDER]
    for index, row in reversed(list(enumerate(patch.rows))):
        if row.get("id") == ROW:
            our_ids += (
                [Entry(row).config.get("providerId", PROVIDER)] if isinstance(row.get("config"), dict) else []
            )
            patch.remove(index)
    _release_search(profile, patch, compose(others).get("web", Entry()).config, our_ids)

    if PACKAGE in profile.bundles():
        manifest["dsh"]["profile"]["bundles"] = [layer.name for layer in others]
    manifest.get("dependencies", {}).pop(PACKAGE, None)
    # In this order, DSH never sees the plugin without its settings.
    outcome.changed = _write_manifest(profile, manifest)
    if profile.patch_path.exists():
        outcome.changed |= write_file(patch.path, patch.content)
    bundle_files.discard(profile.folder / "node_modules" / PACKAGE)
    _memory(profile).unlink(missing_ok=True)

    web = profile.entries().get("web", Entry())
    if (provider := web.config.get("searchProvider")) in our_ids:
        outcome.warnings.append(
            f"{web.set_by['config'].name} still says `searchProvider: {provider}`, so searches will fail. "
            "Change it to deepseek-official, or remove that row."
        )
    elif outcome.changed and isinstance(provider, str):
        outcome.notes.append(f"Searches go to {provider} again.")
    return outcome


def tidy_home(home: Path) -> None:
    """Removes the private environments once no profile has the plugin."""
    if any(profile.package_folder() for profile in all_profiles(home)):
        return
    for name in ("environments", "bundle", "displaced", bootstrap.COMMAND):
        bundle_files.discard(home / bootstrap.FOLDER / name)
    with contextlib.suppress(OSError):  # anything else in it is not ours
        (home / bootstrap.FOLDER).rmdir()


def _release_search(profile: Profile, patch: Patch, beneath: Row, our_ids: list[str]) -> None:
    index = _last_row(patch, "web", "config")
    if index is None:
        return
    row, remembered = patch.rows[index], Patch(_memory(profile)).rows
    config = row["config"]
    if not isinstance(config, dict) or config.get("searchProvider") not in our_ids:
        return
    previous = _only_provider(remembered[0]["config"] if remembered else beneath)
    config = {key: value for key, value in config.items() if key != "searchProvider" or previous} | previous
    if not remembered and row | {"config": config} == {"id": "web", "config": beneath}:
        patch.remove(index)
    else:
        patch.replace(index, row | {"config": config})


def _only_provider(config: Row) -> Row:
    return {key: value for key, value in config.items() if key == "searchProvider"}


def _memory(profile: Profile) -> Path:
    """Holds the provider that the user's own `web` row named before."""
    return profile.home / bootstrap.FOLDER / "displaced" / f"{profile.name}.yml"


def _last_row(patch: Patch, row_id: str, field: str) -> int | None:
    found = (index for index, row in enumerate(patch.rows) if row.get("id") == row_id and field in row)
    return max(found, default=None)


def _set_field(patch: Patch, row_id: str, field: str, value: object) -> None:
    if (index := _last_row(patch, row_id, field)) is None:
        patch.append({"id": row_id, field: value})
    else:
        patch.replace(index, patch.rows[index] | {field: value})


def _manifest(profile: Profile) -> dict[str, Any]:
    if profile.manifest_path.exists():
        if not profile.bundles():
            raise NoWebTools("", f"{profile.manifest_path} lists no bundles under dsh.profile.bundles.")
        return read_manifest(profile.manifest_path)
    if profile.name in SHIPPED_PROFILES:
        bundles = [BASE_BUNDLE, SHIPPED_PROFILES[profile.name]]
        name = f"dsh-profile-{profile.name}"
        return {"name": name, "private": True, "dependencies": {}, "dsh": {"profile": {"bundles": bundles}}}
    how = (
        "Start the desktop app once, which creates it, and quit it."
        if profile.name == "desktop"
        else f"Check the name, or create it: dsh plugin --profile {profile.name} add PACKAGE"
    )
    raise SettingsError("", f"DSH has no profile `{profile.name}` in {profile.home}. {how}")


def _write_manifest(profile: Profile, manifest: dict[str, Any]) -> bool:
    if profile.manifest_path.exists() and read_manifest(profile.manifest_path) == manifest:
        return False
    text = json.dumps(manifest, indent=2, ensure_ascii=False) + "\n"
    return write_file(profile.manifest_path, text.encode())
