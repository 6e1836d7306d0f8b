"""Errors as the form shows them, in English and Chinese."""

from typing import Any, get_args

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
from dsh_sounder.messages import Language, Message
from dsh_sounder.settings import BackendSettings, Settings
from dsh_sounder.settings.declared import NETWORK_SETTINGS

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


def describe_failure(error: SounderError) -> dict[str, Any]:
    title = next((heading for kind, heading in _HEADINGS.items() if isinstance(error, kind)), None)
    return {"title": title, "detail": in_both(error.message)}


def in_both(message: Message) -> dict[str, str]:
    return {language: message.render(language, on_form=True) for language in get_args(Language)}


def explain(error: SettingsError, *, listed: bool) -> dict[str, Any]:
    """A problem with no `field` is in a part of the file that the form does not show."""
    field = error.field if _has_control(error.field, listed=listed) else None
    return {"field": field, "text": in_both(error.message)}


def _has_control(path: str, *, listed: bool) -> bool:
    parent, _, key = path.rpartition(".")
    per_service = {found.key for found in BackendSettings.options.values()}
    if parent:
        return key in per_service or path == "rerank.model"
    if key in per_service:
        return not listed or Settings.option_named(key).attribute in NETWORK_SETTINGS
    return key in {found.key for found in Settings.options.values()} - {"backends", "rerank"}
