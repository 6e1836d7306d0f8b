import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_sounder import Settings, SettingsError, search
from dsh_sounder.backends.keyless import KEYLESS
from dsh_sounder.host import LocalHost
from dsh_sounder.settings.resolve import resolve_backends


def chosen(**settings):
    return [entry.name for entry in resolve_backends(Settings(**settings), LocalHost())]


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ({"timeRange": "Week"}, {"time_range": "week"}),
        ({"safeSearch": "1"}, {"safe_search": 1}),
        ({"safeSearch": False}, {"safe_search": 0}),
        ({"language": "zh_CN"}, {"language": "zh-CN"}),
        ({"engines": "Google, bing、baidu"}, {"engines": ["google", "bing", "baidu"]}),
        ({"baseURL": "h：8888"}, {"endpoint": "http://h:8888"}),
        ({"timeoutMs": "15s"}, {"search_timeout_ms": 15000}),
        ({"max-results": "５"}, {"max_results": 5}),
        ({"maxChars": "12,000"}, {"max_chars": 12000}),
        ({"sessionPlanning": "Off"}, {"session_planning": False}),
        ({"apiKeyEnv": "${MY_KEY}"}, {"api_key_env": ["MY_KEY"]}),
        ({"blockDomains": "*.a.example https://B.example/"}, {"block_domains": ["a.example", "b.example"]}),
    ],
)
def test_human_spellings(typed, clean):
    assert Settings(**typed) == Settings(**clean)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"maxResult": 5}, "`maxResult` is unknown. Did you mean `maxResults`"),
        ({"maxQueries": 21}, "`maxQueries` must be a whole number from 1 to 20"),
        ({"maxResults": True}, "`maxResults` must be"),
        ({"timeRange": "hour"}, "day, week, month or year"),
        ({"endpoint": "ftp://h"}, "`endpoint` must be an address"),
        ({"endpoint": "http//h:1"}, "`://`"),
        ({"endpoint": "h:99999"}, "`endpoint` must be an address"),
        ({"endpoint": "a:1", "baseURL": "b:1"}, "Keep one"),
        ({"headers": {"X-A": "1\r\nX-B: 2"}}, "one line"),
        ({"backends": [{}, {"backend": "gogle"}]}, r"`backends\[1\].backend` must be one of"),
        ({"backends": [{"maxResults": 3}]}, "top level"),
        ({"backends": ["brave"], "endpoint": "h:1"}, "beside `backends`"),
        ({"backend": "keyless", "endpoint": "h:1"}, "public services"),
        ({"rerank": {"model": "m"}}, "`rerank.endpoint` is missing"),
    ],
)
def test_errors_name_the_field_and_the_fix(values, message):
    with pytest.raises(SettingsError, match=message):
        Settings(**values)


@pytest.mark.parametrize(
    "key", ["tvly-dev-Zq8", "BSAq7Zr4mVx2Lp9Tn6Kd3Wc", "0123456789abcdef0123456789abcdef"]
)
@pytest.mark.parametrize("field", ["apiKeyEnv", "apiKey", "backend", "maxResults"])
def test_a_pasted_key_is_not_echoed(field, key):
    with pytest.raises(SettingsError, match=field) as failure:
        Settings(**{field: key})
    assert key not in str(failure.value)


_SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.text("h:/[]@.1%xn-")
_KEYS = st.sampled_from([option.key for option in Settings.options.values()])
_VALUES = st.recursive(
    _SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner, max_size=2)
)


@pytest.mark.parametrize("key", [option.key for option in Settings.options.values()])
@given(value=_VALUES)
def test_any_value_is_read_or_refused_clearly(key, value):
    try:
        settings = Settings(**{key: value})
        resolve_backends(settings, LocalHost())
    except SettingsError:
        return
    assert Settings(**settings.written()).written() == settings.written()


@pytest.mark.parametrize(
    "sign", [{"endpoint": ""}, {"baseURL": None}, {"engines": []}, {"apiPath": "/search"}]
)
def test_any_sign_of_searxng_keeps_a_query_from_keyless(sign):
    assert chosen(**sign) == ["searxng"]


def test_keyless_needs_the_absence_of_every_sign(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TAVILY_API_KEY", "sits-there")
    assert chosen() == list(KEYLESS)
    for unclear in ({"apiKeyEnv": "TAVILY_API_KEY"}, {"backends": []}):
        with pytest.raises(SettingsError, match="backend"):
            chosen(**unclear)
    (tmp_path / ".env").write_text("\ufeffexport SEARXNG_BASE_URL=http://127.0.0.1:1\n", "utf-8")
    with pytest.raises(SettingsError, match="not trusted"):
        chosen()
    monkeypatch.setenv("SEARXNG_BASE_URL", "")
    assert chosen() == ["searxng"]


def test_the_address_can_come_from_the_environment(searxng, monkeypatch):
    monkeypatch.setenv("SEARXNG_BASE_URL", searxng.url)
    assert search("list").sources


def test_blocks_from_the_replaced_plugins_work_unchanged(searxng):
    searxng_search = {
        "baseURL": searxng.url,
        "apiPath": "/search",
        "language": "all",
        "categories": "general",
    }
    searxng_search |= {"engines": ["alpha"], "timeRange": "", "safeSearch": 0, "timeoutMs": 15000}
    searxng_search |= {"maxResults": 5, "userAgent": "old/1", "headers": {"X-Team": "a"}}
    session = {
        "backend": "searxng",
        "endpoint": searxng.url,
        "apiKeyEnv": "",
        "maxResults": 5,
        "debug": False,
    }
    session |= {"sessionPlanning": True, "maxQueries": 3, "planMaxTokens": 512, "planTimeoutMs": 20000}
    session |= {"searchTimeoutMs": 15000, "noRoute": "official", "providerId": "session"}
    session |= {"officialProviderId": "deepseek-official"}
    for block in (searxng_search, session):
        assert len(search("list", **block).sources) == 5
