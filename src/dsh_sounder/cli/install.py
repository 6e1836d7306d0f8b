"""`dsh-sounder install` and `uninstall`."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import click

from dsh_sounder.cli.options import setting_options
from dsh_sounder.dsh.bootstrap import COMMAND, FOLDER, SetupError
from dsh_sounder.dsh.install import installer
from dsh_sounder.dsh.install.installer import Installation, NoWebTools, Outcome
from dsh_sounder.dsh.profile.profiles import Profile, all_profiles
from dsh_sounder.errors import SettingsError, SounderError
from dsh_sounder.host import ADDRESS_VARIABLE, dsh_home, read_env_file
from dsh_sounder.net.routes import shown
from dsh_sounder.settings import Settings
from dsh_sounder.settings.changes import overlaid
from dsh_sounder.version import __version__

_profile_option = click.option(
    "--profile",
    "names",
    multiple=True,
    metavar="NAME",
    help="A DSH profile, such as web, desktop or headless. Repeatable. By default, every existing one.",
)


@click.command()
@_profile_option
@setting_options
def install(names: tuple[str, ...], flags: dict[str, Any]) -> None:
    """Make DSH's web_search use dsh-sounder. Run it again to upgrade, or to change a setting."""
    installations = []
    with _file_errors():
        for profile in _profiles(names) or [Profile("web"), Profile("headless")]:
            try:
                installations.append(Installation(profile, lambda config: overlaid(config, flags)))
            except NoWebTools as reason:
                if names:
                    raise
                click.echo(f"Skipped. {reason}")
        if not installations:
            raise SettingsError("", "No profile can search the web. Name one to create: --profile web")
        outcomes = installer.install(installations, dsh_home(), lambda status: click.echo(f"{status}..."))
    for installation, outcome in zip(installations, outcomes, strict=True):
        state = "installed" if outcome.changed else "already installed"
        _show(outcome, f"dsh-sounder {__version__} {state}", _backend_note(installation.settings))
    click.echo(f"Check it with: {_lasting_command()} doctor --profile {outcomes[0].profile.name}")
    _say_what_to_restart(outcomes)


@click.command()
@_profile_option
def uninstall(names: tuple[str, ...]) -> None:
    """Remove dsh-sounder and its settings from DSH, and give back the previous search provider."""
    with _file_errors():
        profiles, outcomes = _profiles(names), []
        for profile in profiles:
            profile.layers()  # an unreadable file stops this before any profile has changed
        for profile in profiles:
            outcomes.append(outcome := installer.uninstall(profile))
            _show(outcome, "dsh-sounder removed" if outcome.changed else "dsh-sounder is not installed")
    try:
        installer.tidy_home(dsh_home())
    except OSError:  # Windows moves no folder that a program runs from, such as the worker or this command
        click.echo(f"{dsh_home() / FOLDER} is no longer needed. Delete it once DSH has quit.")
    if not outcomes:
        click.echo(f"DSH has no profiles in {dsh_home()}.")
    _say_what_to_restart(outcomes)


def _profiles(names: tuple[str, ...]) -> list[Profile]:
    return [Profile(name) for name in dict.fromkeys(names)] or all_profiles()


def _lasting_command() -> str:
    """After uvx, tasks.py or DSH's plugin manager, no `dsh-sounder` is on the user's PATH."""
    command = dsh_home() / FOLDER / COMMAND
    if not command.exists():
        return "dsh-sounder"
    return f'"{command}"' if " " in str(command) else str(command)


@contextlib.contextmanager
def _file_errors() -> Iterator[None]:
    try:
        yield
    except SetupError as error:
        raise SounderError(f"The worker's Python environment could not be built: {error}") from None
    except OSError as error:
        raise SounderError(
            f"DSH's home could not be changed: {error}. Quit DSH, check that you may write to {dsh_home()} "
            "and that its disk has room, and run this again."
        ) from None


def _backend_note(settings: Settings) -> str:
    backends = [entry.backend for entry in settings.backends or (settings,)]
    if backends == ["auto"]:
        return "Backend: auto, so queries go to keyless public services. For SearXNG, add --endpoint URL."
    env_file = dsh_home() / ".env"
    if (
        backends == ["searxng"]
        and "endpoint" not in settings.given
        and not read_env_file(env_file).get(ADDRESS_VARIABLE)
    ):
        if os.environ.get(ADDRESS_VARIABLE):
            return f"Backend: searxng at ${ADDRESS_VARIABLE}. If DSH starts without it, put it in {env_file}."
        return "Backend: searxng at its default address. For another, add --endpoint URL."
    places = [
        f"{entry.backend} at {shown(entry.endpoint)}" if entry.endpoint else entry.backend
        for entry in settings.backends or (settings,)
    ]
    note = f"Backend: {', then '.join(places)}."
    if settings.endpoint and backends != ["searxng"]:
        note += " If that address is a SearXNG, run this again with --backend searxng --endpoint URL."
    return note


def _show(outcome: Outcome, headline: str, *details: str) -> None:
    click.echo(f"{click.style(outcome.profile.name, bold=True)}: {headline}.")
    for line in (*outcome.notes, *details):
        click.echo(f"  {line}")
    for warning in outcome.warnings:
        click.secho(f"  Warning: {warning}", fg="yellow", err=True)


def _say_what_to_restart(outcomes: list[Outcome]) -> None:
    changed = [outcome.profile.name for outcome in outcomes if outcome.changed]
    if others := [name for name in changed if name != "desktop"]:
        click.echo(f"Restart DSH wherever it is running with the profile {' or '.join(others)}.")
    if "desktop" in changed:
        click.echo(
            "Quit the desktop app fully, from its tray or menu bar icon, and start it again. "
            "Closing its window is not enough."
        )
