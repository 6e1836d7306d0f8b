"""Checks the form's edits, and tidies them for the settings file."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from dsh_sounder.errors import SettingsError
from dsh_sounder.messages import say
from dsh_sounder.settings import BackendSettings, RerankSettings, Settings
from dsh_sounder.settings.changes import changed
from dsh_sounder.settings.normalize import CREDENTIAL_REFERENCE
from dsh_sounder.settings.secrets import move_secrets, move_store_password, refuse_secret
from dsh_sounder.settings.section import Option, Section, plain

Values = dict[str, Any]


class Edits:
    """`typed` holds the top-level keys that the form would write. None removes one."""

    def __init__(self, saved: Mapping[str, Any], typed: Mapping[str, Any]) -> None:
        self.problems: list[SettingsError] = []  # one for each wrong field, and not just the first
        self.moved: dict[str, str] = {}  # secrets taken out of the values, by their new credential names
        self._saved_text = json.dumps(saved)
        self._names_in_use = set(CREDENTIAL_REFERENCE.findall(json.dumps(typed)))
        self.changes: Values = dict.fromkeys(typed) | self._tidy(Settings, typed, "")
        untouched = dict(self._kept(saved, typed))
        with self._noting(""):
            # What another service or address must not get is changed as well.
            left = changed(dict(self._kept(saved, {})), self.changes)
            self.changes |= {key: left.get(key) for key, value in untouched.items() if left.get(key) != value}
        if typed.keys() & {"endpoint", "headers"}:
            # These two are judged together, since a login moves from the one to the other.
            kept = {key: untouched.get(key) for key in ("endpoint", "headers") if key not in self.changes}
            before = self._tidy(BackendSettings, kept, "") | self.changes
            after = self._without_secrets(before, "")
            self.changes |= {
                key: after.get(key) for key in before | after if after.get(key) != before.get(key)
            }
        untouched = {key: value for key, value in untouched.items() if key not in self.changes}
        self.config = untouched | {key: value for key, value in self.changes.items() if value is not None}

    def _kept(self, saved: Mapping[str, Any], typed: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        """The saved values that these edits leave alone, under their main names."""
        for key, value in saved.items():
            found = _option(key)
            if found is None or found.key not in typed:
                yield found.key if found and found.key not in saved else key, value
            elif key not in (found.key, *found.aliases):
                # DSH shows the form only the keys in the schema, so it could not remove this one.
                self.problems.append(SettingsError(found.key, say("form_edits.other_spelling", key=key)))

    def _tidy(self, section: type[Section], values: Mapping[str, Any], prefix: str) -> Values:
        tidied = {}
        for key, value in values.items():
            if value is None or not str(value).strip():
                continue
            with self._noting(prefix):
                found = section.option_named(key)
                tidied[found.key] = self._tidy_value(found, value)
                # A login that the file already holds is the user's own doing.
                if found.key == "proxy" and json.dumps(value) not in self._saved_text:
                    refuse_secret(key, tidied[found.key])
        return tidied

    def _tidy_value(self, found: Option, value: Any) -> Any:
        if found.key == "backends":
            prefixes = (f"backends[{index}]." for index in range(len(value)))
            return [
                self._without_secrets(self._tidy(BackendSettings, entry, prefix), prefix)
                for entry, prefix in zip(value, prefixes, strict=True)
            ]
        if found.key == "rerank":
            rerank = self._tidy(RerankSettings, value, "rerank.")
            with self._noting("rerank."):
                refuse_secret("endpoint", rerank.get("endpoint", ""))
            return rerank or None
        if isinstance(value, str):
            value = _mapping(found, value) if isinstance(found.default, Mapping) else value.strip()
        if found.key == "store":
            return move_store_password(found.read(value), self.moved, self._names_in_use)
        return plain(found.read(value))

    def _without_secrets(self, service: Values, prefix: str) -> Values:
        with self._noting(prefix):
            return move_secrets(service, self.moved, self._names_in_use)
        return service

    @contextmanager
    def _noting(self, prefix: str) -> Iterator[None]:
        try:
            yield
        except SettingsError as error:
            self.problems.append(SettingsError(prefix + error.field, error.problem))


def _option(key: str) -> Option | None:
    with suppress(SettingsError):
        return Settings.option_named(key)
    return None


def _mapping(found: Option, text: str) -> dict[str, str]:
    """The form shows a mapping as lines of text."""
    pairs = [re.split("[:：]", line, maxsplit=1) for line in text.splitlines() if line.strip()]
    if any(len(pair) < 2 for pair in pairs):
        raise found.refusal(say("form_edits.one_pair_a_line"))
    return {name.strip(): value.strip() for name, value in pairs}
