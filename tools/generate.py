"""Write the files that follow from settings/declared.py: `python -m tools.generate [--check]`."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
from msgspec import inspect

from dsh_sounder.backends import REGISTERED, backend_named
from dsh_sounder.budget import BRIDGE_SECONDS
from dsh_sounder.settings import BackendName, BackendSettings, RerankSettings, Settings
from dsh_sounder.settings.declared import NETWORK_SETTINGS
from dsh_sounder.settings.section import Option, plain
from dsh_sounder.version import __version__
from tools.bridge_hint import hint_script

ROOT = Path(__file__).parents[1]
BUNDLE = ROOT / "src/dsh_sounder/dsh/bundle"
FORM_TEXT = ROOT / "tools/form_text.toml"
REFERENCE = ROOT / "docs/settings.md"

_NOTICE = "Generated from settings/declared.py by `python -m tools.generate`. Do not edit."
_TABLES = re.compile(r"(?<=<!-- generated -->\n).*(?=<!-- /generated -->)", re.DOTALL)
_NOT_SERVICES = ("auto", "keyless", "none")
_CONTROLS: dict[type, str] = {
    inspect.BoolType: "switch",
    inspect.DictType: "mapping",
    inspect.FloatType: "number",
    inspect.IntType: "number",
    inspect.StrType: "text",
    inspect.VarTupleType: "list",
}


def declared_options() -> dict[str, Option]:
    """By their paths in a settings file."""
    top = {found.key: found for found in Settings.options.values()}
    return top | {f"rerank.{found.key}": found for found in RerankSettings.options.values()}


def schema() -> str:
    keys = [key for found in Settings.options.values() for key in (found.key, *found.aliases)]
    waits = {name: round(seconds * 1000) for name, seconds in BRIDGE_SECONDS.items()}
    budget = f"// From budget.py.\nexport const WAIT_MS = {json.dumps(waits)};\n"
    return f"// {_NOTICE}\nexport const KEYS = {json.dumps(keys, indent=2)};\n{budget}"


def form_fields(text: Mapping[str, dict[str, Any]]) -> list[dict[str, Any]]:
    # The two containers have no control of their own.
    options = {
        path: found
        for path, found in declared_options().items()
        if path not in ("backends", "rerank", "custom")
    }
    if unmatched := sorted(options.keys() ^ text.keys()):
        raise click.ClickException(f"{FORM_TEXT.name} and declared.py disagree on: {', '.join(unmatched)}")
    return [_field(path, options[path], words) for path, words in text.items()]


def _field(path: str, found: Option, words: dict[str, Any]) -> dict[str, Any]:
    choices = [] if found.type is bool else list(_choices(found.type))
    kind = inspect.type_info(found.type)
    control = "choice" if choices else _CONTROLS[type(getattr(kind, "types", [kind])[0])]
    field = {
        "key": found.key,
        **words,
        "aliases": found.aliases,
        "scope": _scope(path, found),
        "control": control,
        "default": _default(found),
        "label": _both(words.get("label"), f"the label of {path}"),
    }
    if "hint" in words:
        field["hint"] = _both(words["hint"], f"the hint of {path}")
    if choices:
        labels = words.get("choices", {})
        if path == "backend":  # the registry names its own
            named = {name: backend_named(name) for name in REGISTERED}
            labels = {name: [it.label, it.label_zh or it.label] for name, it in named.items()} | labels
        field["choices"] = [
            {"value": value, "label": _both(labels.get(str(value).lower()), f"{path}: {value}")}
            for value in choices
        ]
        if found.default is None:
            unset = {"value": None, "label": _both(field.pop("unset", None), f"{path} when unset")}
            field["choices"].insert(0, unset)
    return field


def _scope(path: str, found: Option) -> str:
    """Where a setting is written: in a service's entry, at the top level, in either, or under `rerank`."""
    if "." in path:
        return "rerank"
    if found.attribute in NETWORK_SETTINGS:
        return "either"
    return "service" if found.attribute in BackendSettings.options else "search"


def _choices(declared: object) -> Iterator[object]:
    if declared is bool:
        yield from (True, False)
    elif get_origin(declared) is Literal:
        yield from get_args(declared)
    else:
        for member in get_args(declared):
            yield from _choices(member)


def _both(words: list[str] | None, what: str) -> dict[str, str]:
    if not words or len(words) != 2 or not all(words):
        raise click.ClickException(f"{FORM_TEXT.name} lacks English or Chinese for {what}")
    return {"en": words[0], "zh": words[1]}


def _default(found: Option) -> object:
    """Without the version number, so that a release changes none of these files."""
    if isinstance(found.default, str):
        return found.default.replace(__version__, "<version>") or None
    return None if found.default in ((), {}) else plain(found.default)


def services() -> dict[str, dict[str, str | None]]:
    """What the form needs to offer an address and a key before the worker runs."""
    found = {name: backend_named(name) for name in get_args(BackendName) if name not in _NOT_SERVICES}
    return {
        name: {"endpoint": service.endpoint, "keyName": service.key_name} for name, service in found.items()
    }


def fields_chunk() -> str:
    fields = form_fields(tomllib.loads(FORM_TEXT.read_text(encoding="utf-8")))
    field_rows = "".join(f"      {json.dumps(field, ensure_ascii=False)},\n" for field in fields)
    service_rows = "".join(f"      {name}: {json.dumps(facts)},\n" for name, facts in services().items())
    return f"""// {_NOTICE}
window.__ModuleLoader__.load({{
  id: "dsh-sounder",
  chunk: "client.fields.js",
  factory: () => () => ({{
    SERVICES: {{
{service_rows}    }},
    FIELDS: [
{field_rows}    ],
  }}),
}});
"""


def reference() -> str:
    rows: dict[str, list[str]] = {"For each backend": [], "For the whole search": []}
    for path, found in declared_options().items():
        names = " or ".join(f"`{name}`" for name in (path, *found.aliases))
        default = _default(found)
        shown = "" if default is None else f"`{json.dumps(default).strip(chr(34))}`"
        per_backend = _scope(path, found) in ("service", "either")
        title = "For each backend" if per_backend else "For the whole search"
        rows[title].append(f"| {names} | {shown} | {found.expects} | {found.help} |\n")
    head = "| Key | Default | Value | Meaning |\n|---|---|---|---|\n"
    tables = "".join(f"\n## {title}\n\n{head}{''.join(lines)}" for title, lines in rows.items())
    return _TABLES.sub(lambda _: tables + "\n", REFERENCE.read_text(encoding="utf-8"))


def stale_files() -> dict[Path, str]:
    """The right content of each file that does not have it."""
    wanted = {
        BUNDLE / "schema.js": schema(),
        BUNDLE / "hint.js": hint_script(),
        BUNDLE / "client.fields.js": fields_chunk(),
        REFERENCE: reference(),
    }
    return {
        path: content
        for path, content in wanted.items()
        if not path.is_file() or path.read_text(encoding="utf-8") != content
    }


@click.command(help="Write the bridge's schema, the form's fields and the tables of docs/settings.md.")
@click.option("--check", is_flag=True, help="Write nothing, and fail if a file is stale.")
def main(check: bool) -> None:
    stale = stale_files()
    if check and stale:
        names = ", ".join(path.name for path in stale)
        raise click.ClickException(f"Stale: {names}. Run `python -m tools.generate`.")
    for path, content in stale.items():
        path.write_text(content, encoding="utf-8", newline="\n")
        click.echo(f"Wrote {path.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
