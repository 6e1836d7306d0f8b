"""Sentences as data: an id and values, rendered at the edge from the catalogue in locale/.

The id `area.name` is the entry `name` in locale/area.toml, which has `en` and `zh`, and may have `form.en`
and `form.zh` for the settings form. Entries are `str.format` templates, in which `{@key}` names a setting.
"""

import os
import string
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

Language = Literal["en", "zh"]
Joint = Literal["list", "and", "or", "then", "sentences", "lines"]

CATALOGUE = Path(__file__).with_name("locale")
_SETTING = "@"


class Message(Struct, frozen=True):
    """Make one with `say`. `str` gives the English, which is what a model reads."""

    id: str
    values: "tuple[tuple[str, str | int | float | Message | tuple[str | Message, ...]], ...]" = ()

    def render(self, language: Language = "en", *, on_form: bool = False) -> str:
        return str(_Renderer(language, on_form).render(self))

    def map_text(self, change: Callable[[str], str]) -> "Message":
        """The same message with `change` applied to every text that did not come from the catalogue."""
        return Message(self.id, tuple((name, _mapped(value, change)) for name, value in self.values))

    def __str__(self) -> str:
        return self.render()


def say(id: str, /, **values: str | int | float | Message) -> Message:
    return Message(id, tuple(values.items()))


def setting(key: str) -> Message:
    """A setting's name: its key, or on the form the label of its field."""
    return Message(_SETTING + key)


def joined(items: Iterable[str | Message], joint: Joint = "list") -> Message:
    """Several items with the language's own separator between them. Empty ones are left out."""
    return Message(f"joint.{joint}", (("items", tuple(item for item in items if item)),))


def user_language() -> Language:
    """`DSH_SOUNDER_LANG`, or else the language of the system's own messages."""
    names = ("DSH_SOUNDER_LANG", "LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")
    if chosen := next(filter(None, (os.environ.get(name, "").strip() for name in names)), ""):
        return language_of(chosen)
    if sys.platform == "win32":
        import ctypes
        from locale import windows_locale

        chosen = windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
    return language_of(chosen)


def language_of(tag: str) -> Language:
    return "zh" if tag.lower().startswith(("zh", "chinese", "中文")) else "en"


@cache
def entries(area: str) -> dict[str, Any]:
    """One file of the catalogue. Files are read when first needed, and most searches need none."""
    import tomllib

    return tomllib.loads((CATALOGUE / f"{area}.toml").read_text(encoding="utf-8"))


def read_catalogue() -> None:
    """Reads all of it now, for a command that is about to delete its own files."""
    for path in CATALOGUE.glob("*.toml"):
        entries(path.stem)


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, tuple):
        return tuple(_mapped(item, change) for item in value)
    if isinstance(value, Message):
        return value.map_text(change)
    return change(value) if isinstance(value, str) else value


class _Renderer(string.Formatter):
    def __init__(self, language: Language, on_form: bool) -> None:
        self._language = language
        self._on_form = on_form

    def render(self, value: Any) -> Any:
        if not isinstance(value, Message):
            return value
        if value.id.startswith(_SETTING):
            return self._setting(value.id.removeprefix(_SETTING))
        area, _, name = value.id.partition(".")
        entry, values = entries(area)[name], dict[str, Any](value.values)
        template = (entry.get("form", entry) if self._on_form else entry)[self._language]
        if area == "joint":
            return template.join(map(self.render, values["items"]))
        return self.vformat(template, (), values).strip()

    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, str]:
        value = Message(field_name) if field_name.startswith(_SETTING) else kwargs[field_name]
        return self.render(value), field_name

    def _setting(self, path: str) -> str:
        field = entries("fields").get(path.rpartition("].")[2]) if self._on_form else None
        return f"“{field[self._language]}”" if field else f"`{path}`"
