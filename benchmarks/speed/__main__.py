"""dsh-sounder beside its rivals, on loopback servers with simulated latencies."""

import argparse
import asyncio
from pathlib import Path

from benchmarks.speed import keyless, overhead, reading, rivals, steadiness, waiting
from benchmarks.speed.report import Report, print_table
from testbed import isolation

SCENARIOS = {
    scenario.__name__: scenario
    for scenario in (
        *(
            waiting.mixed,
            waiting.misspelt,
            waiting.dead,
            waiting.silent,
            waiting.healthy,
            waiting.calibration,
        ),
        *(keyless.keyless, reading.reading, overhead.instant, overhead.options, overhead.start),
        *(steadiness.flaky, steadiness.load),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python tasks.py bench speed", description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"any of {', '.join(SCENARIOS)}; by default all")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--chart", type=Path, help="write an SVG chart here")
    arguments = parser.parse_args()
    if unknown := set(arguments.scenarios) - SCENARIOS.keys():
        parser.error(f"no such scenario: {', '.join(unknown)}")
    rivals.install()

    report = Report()
    with isolation.for_benchmark():
        for name in arguments.scenarios or SCENARIOS:
            asyncio.run(SCENARIOS[name](report, arguments.seed))
    print_table("Further figures", ("Scenario", "Measured"), report.figures)
    if arguments.chart and report.bars:
        arguments.chart.write_text(report.chart(), "utf-8")


if __name__ == "__main__":
    main()
