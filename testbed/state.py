"""What the state file holds, as `dsh-sounder usage` would show it."""

from dsh_sounder.clock import this_month
from dsh_sounder.store import sqlite
from dsh_sounder.usage import Usage, usage_report


def monthly_usage() -> Usage:
    with sqlite.opened(sqlite.database_path()) as db:
        return usage_report(sqlite.read_usage(db, this_month(), this_month()))
