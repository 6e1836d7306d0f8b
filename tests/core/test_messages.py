"""The catalogue is whole, and errors travel as data."""

import ast
import pickle
import string
from pathlib import Path

import pytest

import dsh_sounder
from dsh_sounder import errors
from dsh_sounder.messages import CATALOGUE, entries, joined, say, user_language

AREAS = sorted(path.stem for path in CATALOGUE.glob("*.toml"))
# These are looked up by a name that is worked out: a joint, a setting's path, a word of the form's script.
LOOKED_UP = {"joint", "fields", "form_script", "setup_script"}


def placeholders(template):
    return {name for _, name, _, _ in string.Formatter().parse(template) if name and not name.startswith("@")}


def calls():
    for path in Path(dsh_sounder.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "say":
                yield f"{path.name}:{node.lineno}", node


@pytest.mark.parametrize("area", AREAS)
def test_every_entry_has_both_languages_with_the_same_placeholders(area):
    for name, entry in entries(area).items():
        for wording in (entry, entry.get("form", entry)):
            assert wording.get("en") and "zh" in wording, f"{area}.{name} lacks a translation"
            assert wording["zh"] or area == "joint", f"{area}.{name} lacks a translation"
            assert placeholders(wording["en"]) == placeholders(wording["zh"]), f"{area}.{name}"
            assert placeholders(wording["en"]) <= placeholders(entry["en"]), f"{area}.{name}"


def test_the_code_says_exactly_the_entries_and_gives_each_its_values():
    said = set()
    for place, call in calls():
        assert isinstance(call.args[0], ast.Constant), f"{place}: write the id out, so that it can be checked"
        area, _, name = call.args[0].value.partition(".")
        assert {keyword.arg for keyword in call.keywords} == placeholders(entries(area)[name]["en"]), place
        said.add(call.args[0].value)
    assert said >= {f"{area}.{name}" for area in set(AREAS) - LOOKED_UP for name in entries(area)}


def test_a_value_is_never_read_as_a_template():
    assert str(say("errors.item", error="{0} {@endpoint} {error.__class__}")).endswith("{error.__class__}")


def test_the_form_names_a_setting_by_its_label():
    error = errors.SettingsError("backends[1].endpoint", joined(["…"]))
    assert str(error) == "Setting `backends[1].endpoint` …"
    assert error.message.render("zh", on_form=True) == "“接口地址”…"


@pytest.mark.parametrize(
    "error",
    [
        errors.QueryError(joined(["empty"])),
        errors.SettingsError("endpoint", joined(["is wrong."])),
        errors.RateLimited(joined(["is busy"]), joined(["Wait."]), retry_after=3),
        errors.AllBackendsFailed(joined(["All failed:"]), [errors.BadKey(joined(["refused the key"]))]),
    ],
)
def test_errors_can_be_pickled(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), repr(vars(copy))) == (type(error), str(error), repr(vars(error)))


@pytest.mark.parametrize(
    ("chosen", "system", "language"),
    [("", "zh_CN.UTF-8", "zh"), ("en", "zh_CN.UTF-8", "en"), ("zh-CN", "C", "zh"), ("", "de_DE", "en")],
)
def test_the_language_is_the_chosen_one_or_the_systems(monkeypatch, chosen, system, language):
    monkeypatch.delenv("LANGUAGE", raising=False)
    monkeypatch.setenv("DSH_SOUNDER_LANG", chosen)
    monkeypatch.setenv("LC_ALL", system)
    assert user_language() == language
