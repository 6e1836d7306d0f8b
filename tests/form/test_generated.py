import tomllib

import click
import pytest
from click.testing import CliRunner

from tools import generate


@pytest.fixture
def text():
    return tomllib.loads(generate.FORM_TEXT.read_text(encoding="utf-8"))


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
        lambda text: text["noRoute"]["label"].pop(),
        lambda text: text["noRoute"].update(hint=["English only", ""]),
        lambda text: text["noRoute"]["choices"].pop("official"),
    ],
)
def test_a_setting_without_both_languages_is_refused(text, spoil):
    spoil(text)
    with pytest.raises(click.ClickException, match="noRoute"):
        generate.form_fields(text)
