"""Run with `python -m benchmarks.passages`. Exits 1 when a target is missed."""

import asyncio
import sys

from benchmarks.passages import answers, cost
from testbed import data, isolation


async def main() -> bool:
    met = []
    if folder := data.find("relevance", "zh-dureader"):
        met.append(await answers.report(folder))
    else:
        print("Skipped:", data.reason("relevance", "zh-dureader"))
    met.append(await cost.report())
    return all(met)


if __name__ == "__main__":
    with isolation.for_benchmark():
        sys.exit(0 if asyncio.run(main()) else 1)
