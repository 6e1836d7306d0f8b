import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_sounder.dsh.profile.patch import Patch, Script
from dsh_sounder.errors import SettingsError

NEW = {"id": "new", "config": {"backend": "searxng"}}
NEW_TEXT = "- id: new\n  config:\n    backend: searxng\n"

words = st.text(st.characters(exclude_categories=["Cs", "Cc", "Zl", "Zp"]), max_size=12) | st.sampled_from(
    ["...", "---", "- a", "# a", "a: b", "null", "1e3", "2024-01-01", "a\nb", "a\n\n", "[]"]
)
values = st.recursive(
    words | st.integers() | st.booleans() | st.none() | st.builds(Script, words),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=4,
)
rows = st.fixed_dictionaries({"id": words, "config": values})


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "patch.yml").write_bytes(content.encode() if isinstance(content, str) else content)
        return Patch(tmp_path / "patch.yml")

    return load


@pytest.mark.parametrize(
    ("before", "kept"),
    [
        ("", ""),
        ("# only a comment", "# only a comment\n"),
        ("# above\n[]\n# below\n", "# above\n# below\n"),
        ("[] # beside", "# beside\n"),
        ("[\n  # inside\n]\n", "# inside\n"),
        ("---\n[]\n", "---\n"),
        ("--- []\n", "---\n"),
        (json.dumps([{"id": "a", "note": "x # y"}], indent=2), "- id: a\n  note: 'x # y'\n"),
        ("- id: a", "- id: a\n"),
        ("-\n  id: a\n  text: |\n    - b\n\n", "-\n  id: a\n  text: |\n    - b\n\n"),
    ],
)
def test_a_row_is_added_to_any_shape_of_list(load, before, kept):
    patch = load(before)
    patch.append(NEW)
    assert patch.content.decode() == kept + NEW_TEXT


def test_a_row_goes_before_the_documents_end_mark(load):
    patch = load("- id: a\n...\n")
    patch.append(NEW)
    assert patch.content.decode() == f"- id: a\n{NEW_TEXT}...\n"


def test_a_row_may_use_another_rows_anchor(load):
    patch = load("- {id: a, config: &shared {x: 1}}\n- {id: b, config: *shared}\n")
    patch.replace(1, {"id": "b", "config": {"x": 2}})
    assert [row["config"] for row in load(patch.content).rows] == [{"x": 1}, {"x": 2}]


@settings(max_examples=40)
@given(st.lists(rows, min_size=1, max_size=3), rows, st.sampled_from(["\n", "\r\n"]), st.data())
def test_edits_read_back_as_made(load, start, other, newline, data):
    patch = load(f"# mine{newline}[]{newline}")
    for row in start:
        patch.append(row)
    index = data.draw(st.integers(0, len(start) - 1))

    patch.replace(index, other)
    assert load(patch.content).rows == [*start[:index], other, *start[index + 1 :]]
    patch.remove(index)
    assert load(patch.content).rows == start[:index] + start[index + 1 :]
    assert patch.content.startswith(f"# mine{newline}".encode())


@given(
    st.lists(
        st.sampled_from([*"-:[]{},#\n\r\t ?*&|>'\"", "- ", "id: a", "!!js ", "!x ", "\ufeff", "\x85", "..."])
    )
)
def test_any_text_is_edited_or_refused_with_a_reason(load, pieces):
    try:
        patch = load("".join(pieces))
        before = list(patch.rows)
        patch.append(NEW)
    except SettingsError as error:
        assert "patch.yml" in str(error)
    else:
        assert load(patch.content).rows == [*before, NEW]
