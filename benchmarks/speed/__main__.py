"""dsh-sounder beside its rivals, on loopback servers with simulated latencies."""

import argparse
import asyncio
import os
import platform
import tempfile
from pathlib import Path

from benchmarks.speed import overhead, reading, rivals, steadiness, waiting
from benchmarks.speed.report import Report, print_table
from testbed import isolation

SCENARIOS = {
    scenario.__name__: scenario
    for scenario in (
        *(waiting.mixed, waiting.misspelt, waiting.dead, waiting.silent, waiting.healthy, reading.reading),
        *(
            overhead.instant,
            overhead.options,
            overhead.start,
            steadiness.flaky,
            steadiness.load,
            waiting.calibration,
        ),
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
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with isolation.Tripwire() as tripwire, tempfile.TemporaryDirectory() as folder:
        for name in isolation.personal_variables():
            del os.environ[name]
        os.environ.update(tripwire.environment(Path(folder)))
        for name in arguments.scenarios or SCENARIOS:
            asyncio.run(SCENARIOS[name](report, arguments.seed))
    print_table("Further figures", ("Scenario", "Measured"), report.figures)
    if tripwire.attempts:
        print(f"\nBlocked attempts to leave this machine: {sorted(set(tripwire.attempts))}")
    if arguments.chart and report.bars:
        arguments.chart.write_text(report.chart(), "utf-8")


if __name__ == "__main__":
    main()
