"""`dsh-sounder doctor`."""

import asyncio
import shutil
import sys
import textwrap
from pathlib import Path
from typing import Any

import click
import msgspec

from dsh_sounder.cli.options import load, setting_options, source_options

_COLOURS = {"ok": "green", "note": "cyan", "warn": "yellow", "fail": "red"}
_INDENT = " " * len("  warn  settings  ")


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
@source_options
@setting_options
def doctor(as_json: bool, config: Path | None, profile: str | None, flags: dict[str, Any]) -> None:
    """Find out why searches fail, and how to fix it.

    With no options, it checks every DSH profile that has the plugin. It searches once on each backend,
    and its output is safe to paste. Exits with 1 when searches would fail.
    """
    from dsh_sounder.doctor import examine
    from dsh_sounder.dsh.profile.profiles import Profile

    sections = examine(
        lambda name: load(config, name, flags),
        None if profile is None else Profile(profile),
        with_dsh=profile is not None or not (config or flags),
    )

    async def collect() -> list[dict[str, str]]:
        findings = []
        async for section in sections:
            rows = [{"section": section.title, **msgspec.to_builtins(it)} for it in section.findings]
            findings += rows
            if not as_json:
                _print_section(section.title, rows)
        return findings

    findings = asyncio.run(collect())
    faults, warnings = (sum(it["status"] == status for it in findings) for status in ("fail", "warn"))
    if as_json:
        click.echo(
            msgspec.json.format(msgspec.json.encode({"ok": not faults, "findings": findings})).decode()
        )
    elif faults:
        click.secho("Searches would fail. Start with the first FAIL above.", fg="red", bold=True)
    elif warnings:
        count = "1 warning" if warnings == 1 else f"{warnings} warnings"
        click.secho(f"No fault that stops searches, but {count}.", fg="yellow", bold=True)
    else:
        click.secho("All is well.", fg="green", bold=True)
    sys.exit(1 if faults else 0)


def _print_section(title: str, findings: list[dict[str, str]]) -> None:
    click.secho(title, bold=True)
    for finding in findings:
        status = finding["status"]
        # Words, not symbols: they survive a GBK console and a paste without colour.
        mark = click.style(f"{'FAIL' if status == 'fail' else status:<6}", fg=_COLOURS[status], bold=True)
        click.echo(f"  {mark}{finding['check']:<10}{_wrapped(finding['message'])}")
        if fix := finding.get("fix"):
            click.secho(_INDENT + _wrapped(f"Fix: {fix}"), bold=status == "fail", dim=status == "note")
    click.echo()


def _wrapped(text: str) -> str:
    if not sys.stdout.isatty():
        return text
    width = max(min(shutil.get_terminal_size().columns, 120) - len(_INDENT) - 1, 20)
    return f"\n{_INDENT}".join(textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False))
