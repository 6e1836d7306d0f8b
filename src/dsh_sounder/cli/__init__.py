"""The `dsh-sounder` command. Each subcommand is imported only when it is run."""

import io
import sys
from importlib import import_module

import click

from dsh_sounder.errors import QueryError, SettingsError, SounderError
from dsh_sounder.messages import say, user_language
from dsh_sounder.version import __version__

_MODULES = {
    "search": "search",
    "install": "install",
    "uninstall": "install",
    "doctor": "doctor",
    "usage": "usage",
    "mcp": "mcp",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _MODULES.get(cmd_name)
        return getattr(import_module(f"{__name__}.{module}"), cmd_name) if module else None

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except SounderError as error:
            language = user_language()
            heading = click.style(say("flags.error").render(language), fg="red", bold=True)
            click.echo(f"{heading} {error.message.render(language)}", err=True)
            ctx.exit(2 if isinstance(error, SettingsError | QueryError) else 1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="dsh-sounder")
def commands() -> None:
    """Web search for DeepSeek Harness, on the services that you choose."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A GBK console shows what it can. Pipes and files are always UTF-8.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    # On Windows click would expand ? * ~ and %NAME% inside a query.
    commands(prog_name="dsh-sounder", windows_expand_args=False)
