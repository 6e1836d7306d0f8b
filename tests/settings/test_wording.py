import os
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from dsh_sounder.cli import commands

ENGLISH = re.compile(r"[A-Za-z]+ [a-z]+ [a-z]+ [a-z]+")


@pytest.mark.parametrize("command", [[], ["install"], ["search"]])
def test_help_is_in_the_users_language(command):
    arguments = [sys.executable, "-m", "dsh_sounder", *command, "--help"]
    text = subprocess.check_output(arguments, env=os.environ | {"DSH_SOUNDER_LANG": "zh"}, encoding="utf-8")
    assert text.startswith("用法")
    assert not ENGLISH.search(text)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["serach"], "是否想写 search"),
        (["search", "q", "--endpont", "h"], "是否想写 --endpoint"),
        (["search", "q", "--endpoint"], "--endpoint"),
        (["search"], "QUERY"),
        (["search", "q", "--config", "absent.yml", "--profile", "web"], "只能用一个"),
        (["search", "q", "--endpoint", "http//h"], "协议名"),
    ],
)
def test_misuse_is_explained_in_the_users_language(arguments, named):
    done = CliRunner().invoke(commands, arguments, env={"DSH_SOUNDER_LANG": "zh"})
    assert (done.exit_code, done.stdout, ENGLISH.search(done.stderr)) == (2, "", None)
    assert named in done.stderr
