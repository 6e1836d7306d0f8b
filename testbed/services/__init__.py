"""Imitations of the hosted search services, written from their documentation. Each refuses what it would."""

from testbed.services.abroad import FakeBrave, FakeExa, FakeSerper, FakeTavily
from testbed.services.base import KEY, FakeApi, FakeSource
from testbed.services.china import FakeBaidu, FakeBocha, FakeDeepSeek, FakeDoubao, FakeZhipu
from testbed.services.keyless import FakeAnySearch, FakeBing, FakeKeenable, FakeParallel

__all__ = ["HOSTED", "KEY", "OPEN", "PAID", "FakeApi", "FakeBing", "FakeSource", "FakeTavily"]

# An imitation in one of these two comes under the contract, option and secret tests.
PAID: dict[str, type[FakeApi]] = {
    "tavily": FakeTavily,
    "brave": FakeBrave,
    "bocha": FakeBocha,
    "serper": FakeSerper,
    "exa": FakeExa,
    "deepseek": FakeDeepSeek,
    "zhipu": FakeZhipu,
    "baidu": FakeBaidu,
    "doubao": FakeDoubao,
}
OPEN: dict[str, type[FakeApi]] = {
    "anysearch": FakeAnySearch,
    "keenable": FakeKeenable,
    "parallel": FakeParallel,
}
HOSTED = PAID | OPEN
