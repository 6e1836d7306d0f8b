"""No text, typed or from the web, holds the process inside a regex."""

import subprocess
import sys
from pathlib import Path

import pytest

from dsh_sounder import Settings
from dsh_sounder.query.parse import LONGEST_QUERY, parse


def stress(seconds, *regexes):
    script = Path(__file__).with_name("regex_stress.py")
    done = subprocess.run([sys.executable, script, str(seconds), *regexes], capture_output=True, text=True)
    return done, done.stdout.splitlines()


def test_no_regex_of_the_package_blows_up():
    done, tried = stress(10)
    assert done.returncode == 0, f"{tried[-1:]}\n{done.stderr}"
    assert len(tried) > 50


@pytest.mark.parametrize("regex", [r"\(#(?: ?(?:or|,+)? ?#)*\)", r"(\w+\s?)+$"])
def test_the_check_finds_one_that_does(regex):
    done, _ = stress(0.3, regex)
    assert done.returncode and "Timeout" in done.stderr


@pytest.mark.parametrize("count", [32, LONGEST_QUERY // 20])
def test_many_operators_in_brackets(count):
    text = f"({' '.join(f'-site:s{n}.com' for n in range(count))} python)"
    (query,) = parse([text], Settings(), {})
    assert len(query.excluded_sites) == count and query.terms.strip("( )") == "python"
