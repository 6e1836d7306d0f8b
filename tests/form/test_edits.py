import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_sounder.dsh.form.edits import Edits
from dsh_sounder.settings import Settings
from tools.generate import declared_options

SECRET = "s3cret"


def wrong_fields(edits):
    return [problem.field for problem in edits.problems]


def test_typed_text_becomes_clean_values():
    typed = {
        "endpoint": " １２７。０。０。１：８８８８ ",
        "maxQueries": "５",
        "searchTimeoutMs": "8s",
        "engines": "Bing，baidu",
        "engineWeights": "Bing：2\r\n\nbaidu: 0.5",
        "language": "  ",
        "timeRange": None,
    }
    assert Edits({}, typed).changes == {
        "endpoint": "http://127.0.0.1:8888",
        "maxQueries": 5,
        "searchTimeoutMs": 8000,
        "engines": ["bing", "baidu"],
        "engineWeights": {"bing": 2, "baidu": 0.5},
        "language": None,
        "timeRange": None,
    }


def test_every_wrong_field_is_named():
    typed = {
        "maxQueries": "0",
        "backends": [{"backend": "searxng"}, {"backend": "exa", "weight": "x", "headers": "no colon"}],
        "rerank": {"endpoint": "ftp://a.example"},
    }
    assert wrong_fields(Edits({}, typed)) == [
        "maxQueries",
        "backends[1].weight",
        "backends[1].headers",
        "rerank.endpoint",
    ]


def test_an_edit_replaces_its_alias_and_leaves_the_rest():
    edits = Edits({"baseURL": "old.example", "timeoutMs": "9s"}, {"endpoint": "new.example"})
    assert edits.changes == {"endpoint": "http://new.example"}
    assert Settings.parse(edits.config) == Settings(endpoint="new.example", timeoutMs=9000)


def test_a_spelling_that_the_form_cannot_remove_is_not_left_to_clash():
    edits = Edits({"base_url": "searx.example"}, {"backend": "tavily", "endpoint": None})
    assert wrong_fields(edits) == ["endpoint"]


def test_a_login_moves_to_a_credential_beside_the_saved_headers():
    edits = Edits({"headers": {"X-Team": "a"}}, {"endpoint": "https://me:p%40ss@searx.example:8443/x"})
    name = "SOUNDER_SEARX_EXAMPLE_8443_AUTHORIZATION"
    assert edits.changes == {
        "endpoint": "https://searx.example:8443/x",
        "headers": {"X-Team": "a", "Authorization": f"Basic ${{{name}}}"},
    }
    assert base64.b64decode(edits.moved[name]) == b"me:p@ss"


@pytest.mark.parametrize(("address", "kept"), [("https://a.example/searx", True), ("b.example", False)])
def test_a_moved_login_does_not_follow_the_address_to_another_host(address, kept):
    saved = Edits({}, {"endpoint": "http://me:pw@a.example"}).config
    edits = Edits(saved, {"endpoint": address})
    assert ("headers" in edits.config) == kept
    assert ("headers" not in edits.changes) == kept


def test_two_tokens_for_one_host_stay_apart():
    entries = [
        {"endpoint": "a.example", "headers": f"Authorization: Bearer {token}"} for token in ("one", "two")
    ]
    edits = Edits({}, {"backends": entries})
    names = [entry["headers"]["Authorization"][len("Bearer ${") : -1] for entry in edits.changes["backends"]]
    assert [edits.moved[name] for name in names] == ["one", "two"]


def test_plain_headers_and_references_stay():
    headers = {"Accept-Language": "zh-CN", "Authorization": "Bearer ${MINE}"}
    edits = Edits({}, {"headers": headers})
    assert (edits.changes, edits.moved) == ({"headers": headers}, {})


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize(
    "service",
    [
        {"endpoint": f"http://me:{SECRET}@a.example"},
        {"endpoint": f"{SECRET}＠a.example"},
        {"endpoint": f"tvly-dev-{SECRET}0a1b2c3d4e5f6"},
        {"endpoint": f"http://a.example/?token={SECRET}"},
        {"endpoint": f"http://me:{SECRET}@a.example", "headers": "authorization: Bearer ${MINE}"},
        {"headers": f"Authorization: Bearer {SECRET}"},
        {"headers": f"cookie: a={SECRET}"},
        {"headers": f"X-Api-Key: {SECRET}"},
        {"headers": f"X-Other: {SECRET}0a1b2c3d4e5f6"},
        {"proxy": f"socks5://me:{SECRET}@127.0.0.1:1080"},
        {"apiKeyEnv": f"tvly-{SECRET}"},
    ],
)
def test_a_secret_is_moved_or_refused(service, listed):
    edits = Edits({}, {"backends": [service]} if listed else service)
    assert edits.problems or (edits.moved and SECRET not in json.dumps(edits.changes))
    assert SECRET not in str(edits.problems)


def test_the_reranker_takes_no_login():
    assert wrong_fields(Edits({}, {"rerank": {"endpoint": "http://a:b@a.example"}})) == ["rerank.endpoint"]


def test_a_proxy_login_that_was_written_by_hand_does_not_stop_reordering():
    entries = [{"backend": "searxng"}, {"backend": "brave", "proxy": "http://me:pw@127.0.0.1:7890"}]
    assert not Edits({"backends": entries}, {"backends": entries[::-1]}).problems


@pytest.mark.parametrize("path", declared_options())
def test_what_each_setting_expects_can_be_said_in_chinese(path):
    assert declared_options()[path].refusal().problem.render("zh").startswith("应")


TYPED_KEYS = [path for path in declared_options() if not path.startswith(("backends", "rerank"))]
TYPED_TEXT = st.lists(
    st.sampled_from(
        ["http", "://", ":", "/", "a.b", "@", "?key=", "#", "\n", " ", "1", "-", "é", "[", "\t", "${A}"]
    )
).map("".join)


@given(st.dictionaries(st.sampled_from(TYPED_KEYS), TYPED_TEXT | st.text(max_size=8), max_size=6))
def test_any_typing_is_explained_in_chinese_or_tidied_for_good(typed):
    edits = Edits({}, typed)
    for problem in edits.problems:
        assert problem.field in typed
        assert not problem.problem.render("zh").endswith(".")
        assert "must" not in problem.problem.render("zh")
    if not edits.problems:
        assert Edits({}, edits.changes).changes == edits.changes
