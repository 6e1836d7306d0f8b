"""Rows that DSH passes over without failing, so that the user's own SearXNG gives way to `keyless`."""

import re
from collections.abc import Iterator

from dsh_sounder.dsh.profile.patch import Row
from dsh_sounder.dsh.profile.profiles import PACKAGE, PROVIDER, ROW, Entry, Layer
from dsh_sounder.errors import SettingsError
from dsh_sounder.settings import Settings, normalize

_NAMES = {ROW: PACKAGE, "web": "@deepseek-ai/dsh-web"}


def ignored_rows(layer: Layer, entries: dict[str, Entry]) -> Iterator[tuple[str, str]]:
    """Each problem in a patch file, and its fix. `entries` is the composition that includes the file."""
    for row in layer.rows:
        written = str(row.get("id"))
        where = f"the row `{written}` in {layer.name}"
        if written not in _NAMES:
            if written not in entries and (meant := _meant(written)):
                yield f"DSH ignores {where}.", f"Write `id: {meant}`."
        elif row.get("name") and row["name"] != _NAMES[written]:
            yield f"DSH ignores {where}, because its `name` is not {_NAMES[written]}.", "Delete that line."
        elif stray := _stray_key(row):
            yield f"DSH ignores `{stray}` in {where}.", "Indent the settings under a line `config:`."
    for written, entry in entries.items():
        copy = written != ROW and entry.fields.get("name") == PACKAGE and not entry.fields.get("disabled")
        if copy and entry.set_by["id"] == layer:
            yield (
                f"The row `{written}` in {layer.name} loads {PACKAGE} a second time, which DSH refuses.",
                f"Remove it from `insert`, and put its `config` under `- id: {ROW}`.",
            )


def _meant(written: str) -> str | None:
    letters = re.sub(r"[\W_]", "", str(normalize.word(written)))
    return ROW if letters.endswith(PROVIDER) else "web" if letters == "web" else None


def _stray_key(row: Row) -> str | None:
    keys = (str(key) for key in row if key != "config")
    return next((key for key in keys if key.lower().startswith("conf") or _is_setting(key)), None)


def _is_setting(key: str) -> bool:
    try:
        return key in ("searchProvider", "fetchProvider") or bool(Settings.option_named(key))
    except SettingsError:
        return False
