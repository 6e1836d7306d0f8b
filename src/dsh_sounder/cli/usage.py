"""`dsh-sounder usage`."""

import asyncio
from contextlib import aclosing
from datetime import datetime
from pathlib import Path

import click
import msgspec

from dsh_sounder.cli.options import load, source_options, spoken
from dsh_sounder.messages import say
from dsh_sounder.settings.resolve import resolve_backends
from dsh_sounder.store import local_store
from dsh_sounder.usage import Usage, usage_report


@click.command(help=spoken(say("commands.usage")))
@click.option(
    "--month", type=click.DateTime(["%Y-%m"]), metavar="YYYY-MM", help=spoken(say("commands.usage_month"))
)
@click.option("--json", "as_json", is_flag=True, help=spoken(say("commands.json")))
@source_options
def usage(month: datetime | None, as_json: bool, config: Path | None, profile: str | None) -> None:
    configs = resolve_backends(*load(config, profile, {})) if config or profile else []
    chosen = month.strftime("%Y-%m") if month else None

    async def read() -> Usage:
        async with aclosing(local_store()) as store:
            return usage_report(await store.quota.usage(chosen), configs, chosen)

    report = asyncio.run(read())
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(report)))
    else:
        _print(report)


def _print(report: Usage) -> None:
    none = f"  {spoken(say('commands.none'))}"
    click.secho(spoken(say("commands.search_calls", month=report.month)), bold=True)
    for row in report.backends:
        limit = row.monthly_limit
        calls = (
            f"{row.calls:,}"
            if limit is None
            else spoken(say("commands.calls_of", calls=row.calls, limit=limit))
        )
        warning = click.style(spoken(say("commands.near_limit")), fg="yellow") if row.near_limit else ""
        click.echo(
            "  ".join(filter(None, (f"  {row.backend:<15}{calls:>16}", row.endpoint, *row.keys, warning)))
        )
    if not report.backends:
        click.echo(none)
    click.secho(spoken(say("commands.planning")), bold=True)
    for it in report.planning:
        line = say(
            "commands.planning_row",
            route=it.route,
            calls=it.calls,
            read=it.input_tokens,
            written=it.output_tokens,
        )
        click.echo(f"  {spoken(line)}")
    if not report.planning:
        click.echo(none)
