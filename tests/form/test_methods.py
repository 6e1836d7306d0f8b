import re

import pytest

from dsh_sounder.dsh.form import review, trial, usage
from dsh_sounder.host import LocalHost


async def reviewed(config, **changes):
    return await review({"config": config, "changes": changes}, LocalHost())


@pytest.mark.parametrize(
    ("config", "field"),
    [
        ({}, "backend"),
        ({"backend": "auto", "apiKeyEnv": "A_KEY"}, "backend"),
        ({"backend": "keyless", "endpoint": "a.example"}, "endpoint"),
        ({"backend": "searxng", "officialProviderId": "sounder"}, "officialProviderId"),
        ({"backend": "searxng", "rerank": {"model": "m"}}, "rerank.endpoint"),
        ({"backends": ["exa", {"backend": "brave", "caFile": "absent.pem"}]}, "backends[1].caFile"),
        ({"backends": ["exa"], "proxy": "ftp://a.example"}, "proxy"),
        ({"backends": ["exa"], "endpoint": "a.example"}, None),
        ({"backends": [{"backend": "exa", "maxResults": 3}]}, None),
        ({"backend": "auto", "backends": []}, None),
        ({"backend": "exa", "apiKey": "x"}, None),
        ({"backend": "exa", "colour": "red"}, None),
        ({"backend": "exa", "timeoutMs": 1, "searchTimeoutMs": 2}, "searchTimeoutMs"),
    ],
)
async def test_a_problem_is_placed_and_said_in_chinese(config, field):
    found = await reviewed(config)
    (problem,) = found["problems"]
    assert (problem["field"], found["refused"]) == (field, field is not None)
    assert not re.search(r"[a-z]+ [a-z]+ [a-z]+", problem["text"]["zh"])


async def test_an_address_from_a_projects_env_file_is_explained_in_chinese(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("SEARXNG_BASE_URL=http://a.example\n")
    monkeypatch.chdir(tmp_path)
    (problem,) = (await reviewed({"backend": "auto"}))["problems"]
    assert "不予采信" in problem["text"]["zh"]


async def test_each_service_is_described_in_its_place(monkeypatch):
    monkeypatch.setenv("SEARXNG_BASE_URL", "http://me:pw@searx.example")
    public, own, paid = (await reviewed({"backends": ["keyless", "auto", "exa"]}, maxQueries="2"))["services"]
    assert public == {}
    assert own == {"endpoint": "http://searx.example/search", "calls": None}
    assert paid["calls"] == {"queries": 4, "each": 2, "total": 8}


async def test_a_test_search_is_counted_against_the_monthly_limit(searxng):
    params = {"config": {"endpoint": searxng.url, "monthlyLimit": 1}, "changes": {}, "secrets": {}}
    first, second = [await trial(params | {"query": "asyncio"}, LocalHost()) for _ in range(2)]
    assert first["sources"]
    assert second["failure"]["title"]["zh"] == "额度已用完"
    (row,) = (await usage(params, LocalHost()))["backends"]
    assert (row["name"], row["calls"], row["limit"]) == ("SearXNG", 1, 1)
