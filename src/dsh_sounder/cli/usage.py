"""`dsh-sounder usage`."""

from datetime import datetime
from pathlib import Path

import click
import msgspec

from dsh_sounder.cli.options import load, source_options
from dsh_sounder.retrieval.usage import BackendUsage, monthly_usage
from dsh_sounder.settings.resolve import resolve_backends


@click.command()
@click.option(
    "--month", type=click.DateTime(["%Y-%m"]), metavar="YYYY-MM", help="By default, this month (UTC)."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@source_options
def usage(month: datetime | None, as_json: bool, config: Path | None, profile: str | None) -> None:
    """Show a month's calls by backend, and its planning tokens.

    The counts cover every profile. With --config or --profile, its monthly limits are shown too.
    """
    report = monthly_usage(month.strftime("%Y-%m") if month else None)
    entries = resolve_backends(*load(config, profile, {})) if config or profile else []
    limits = {it.account: it.settings.monthly_limit for it in entries}
    counted = {(row.backend, row.endpoint) for row in report.backends}
    report.backends += [BackendUsage(*key, 0) for key in limits if key not in counted]
    if as_json:
        shape = msgspec.to_builtins(report)
        for row in shape["backends"]:
            if (limit := limits.get((row["backend"], row["endpoint"]))) is not None:
                row["monthlyLimit"] = limit
        click.echo(msgspec.json.format(msgspec.json.encode(shape)))
        return

    click.secho(f"Search calls in {report.month} (UTC)", bold=True)
    for backend in report.backends:
        limit = limits.get((backend.backend, backend.endpoint))
        calls = f"{backend.calls:,}" + ("" if limit is None else f" of {limit:,}")
        click.echo(f"  {backend.backend:<15}{calls:>16}  {backend.endpoint}")
    if not report.backends:
        click.echo("  none")
    click.secho("Planning", bold=True)
    for route in report.planning:
        tokens = f"{route.input_tokens:,} tokens in, {route.output_tokens:,} out"
        click.echo(f"  {route.route}: {route.calls:,} {'call' if route.calls == 1 else 'calls'}, {tokens}")
    if not report.planning:
        click.echo("  none")
