"""How long a server asks us to wait."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime

from dsh_sounder.text.cleaning import iso_date


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The `Retry-After` header in seconds from now. It holds a number of seconds or a date."""
    value = headers.get("retry-after")
    if (seconds := as_seconds(value)) is not None or not (then := _moment(value)):
        return seconds
    # The server's own clock, where it shows it: ours may be minutes off.
    now = _moment(headers.get("date")) or datetime.now(UTC)
    return max((then - now).total_seconds(), 0.0)


def as_seconds(value: object) -> float | None:
    try:
        seconds = float(str(value))
    except ValueError:
        return None
    return seconds if 0 <= seconds < math.inf else None


def _moment(value: str | None) -> datetime | None:
    if not (text := iso_date(value)):
        return None
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC)
