"""Tavily without an account: https://docs.tavily.com/documentation/keyless"""

from dataclasses import replace

from dsh_sounder.backends import tavily

BACKEND = replace(
    tavily.BACKEND,
    label="Tavily (keyless)",
    label_zh="Tavily 免密钥模式",
    key_name=None,
    key_optional=True,
    paid=False,
    headers={"X-Tavily-Access-Mode": "keyless"},
)
