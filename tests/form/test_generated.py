import copy
import re

import click
import pytest
from click.testing import CliRunner

from dsh_sounder.messages import entries
from tools import generate
from tools.form_catalogue import form_fields


@pytest.fixture
def text():
    return copy.deepcopy(entries("fields"))


def test_no_generated_file_is_stale():
    result = CliRunner().invoke(generate.main, ["--check"])
    assert result.exit_code == 0, result.output


def test_check_names_a_stale_file_and_leaves_it_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(generate, "BUNDLE", tmp_path)
    (tmp_path / "schema.js").write_text("export const KEYS = [];\n")
    result = CliRunner().invoke(generate.main, ["--check"])
    assert result.exit_code == 1
    assert "schema.js" in result.output
    assert (tmp_path / "schema.js").read_text() == "export const KEYS = [];\n"


def test_the_schema_has_aliases_too():
    assert all(f'"{key}"' in generate.schema() for key in ("endpoint", "baseURL", "timeoutMs", "rerank"))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text.pop("noRoute"),
        lambda text: text["noRoute"].pop("zh"),
        lambda text: text["noRoute"].update(hint={"en": "English only", "zh": ""}),
        lambda text: text["noRoute"]["choices"].pop("official"),
    ],
)
def test_a_setting_without_both_languages_is_refused(text, spoil):
    spoil(text)
    with pytest.raises(click.ClickException, match="noRoute"):
        form_fields(text)


def test_the_script_has_no_sentence_of_its_own_and_uses_every_word():
    scripts = [path for path in generate.BUNDLE.glob("client*.js") if path.name != "client.catalogue.js"]
    code = re.sub(r"(?m)/\*.*\*/|(^|\s)//.*", "", "".join(path.read_text("utf-8") for path in scripts))
    assert not re.search(r"[\u4e00-\u9fff]|'[A-Z][a-z]+ ", code)
    assert (
        set(re.findall(r"\bt\('(\w+)'", code))
        <= entries("form_script").keys()
        <= set(re.findall(r"\w+", code))
    )
