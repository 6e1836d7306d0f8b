"""Errors as the form shows them, in English and Chinese."""

import re
import tomllib
from pathlib import Path
from typing import Any

from dsh_sounder.errors import (
    BadKey,
    BadRequest,
    OutOfCredit,
    QueryError,
    RateLimited,
    SettingsError,
    SounderError,
    Unreachable,
)
from dsh_sounder.settings import BackendSettings, Settings
from dsh_sounder.settings.declared import NETWORK_SETTINGS

_SENTENCES = tomllib.loads(Path(__file__).with_name("chinese.toml").read_text(encoding="utf-8"))

# The first kind that a failed test search belongs to gives its heading.
_HEADINGS = {
    BadKey: {"en": "The key is missing or was refused", "zh": "密钥缺失或被拒绝"},
    OutOfCredit: {"en": "The allowance is used up", "zh": "额度已用完"},
    RateLimited: {"en": "Too many requests", "zh": "请求过于频繁"},
    Unreachable: {"en": "The service could not be reached", "zh": "无法连接到搜索服务"},
    BadRequest: {"en": "The service refused the request", "zh": "搜索服务拒绝了请求"},
    SettingsError: {"en": "A setting is wrong", "zh": "设置有误"},
    QueryError: {"en": "The query cannot be searched", "zh": "无法搜索该查询"},
}


def in_chinese(problem: str) -> str:
    """A sentence that is not known here stays in English."""
    for english, chinese in _SENTENCES.items():
        problem = re.sub(rf"{english}(?: |$)", chinese, problem)
    return problem


def describe_failure(error: SounderError) -> dict[str, Any]:
    """A service's error stays in English: it is what the model would be told, and what the manual lists."""
    title = next((heading for kind, heading in _HEADINGS.items() if isinstance(error, kind)), None)
    return {"title": title, "detail": _in_full(error)}


def _in_full(error: SounderError) -> dict[str, str]:
    if isinstance(error, SettingsError) and error.field:
        return {"en": str(error), "zh": f"设置项 `{error.field}` {in_chinese(str(error.problem))}"}
    return {"en": str(error), "zh": str(error)}


def explain(error: SettingsError, *, listed: bool) -> dict[str, Any]:
    """A problem with no `field` is in a part of the file that the form does not show."""
    if not _has_control(error.field, listed=listed):
        return {"field": None, "text": _in_full(error)}
    english = (
        "Must" + str(error.problem)[4:]
        if str(error.problem).startswith("must")
        else f"This {error.problem!s}"
    )
    return {"field": error.field, "text": {"en": english, "zh": in_chinese(str(error.problem))}}


def _has_control(path: str, *, listed: bool) -> bool:
    parent, _, key = path.rpartition(".")
    per_service = {found.key for found in BackendSettings.options.values()}
    if parent:
        return key in per_service or path == "rerank.model"
    if key in per_service:
        return not listed or Settings.option_named(key).attribute in NETWORK_SETTINGS
    return key in {found.key for found in Settings.options.values()} - {"backends", "rerank"}
