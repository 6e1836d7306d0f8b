"""Making a report safe to paste in public."""

import os
import re
from collections.abc import Iterable

from dsh_sounder.doctor.findings import Finding, Section
from dsh_sounder.text.cleaning import one_line, redact

# Other people's homes too, and a Windows home as seen from WSL. A Windows name may hold spaces.
_HOME_FOLDER = re.compile(r"(?i)([\\/](?:home|users)[\\/]+)(?:[^\\/:]{1,40}(?=\\)|[^\\/\s]+)")


def fit_to_paste(section: Section, secrets: Iterable[str]) -> Section:
    """Only a message can quote a server, so a login such as `search` does not blank out the fixes."""
    findings = [
        Finding(it.check, it.status, _clean(redact(str(it.message), secrets)), _clean(str(it.fix)))
        for it in section.findings
    ]
    return Section(_clean(section.title), findings)


def _clean(text: str) -> str:
    return _without_user_name(one_line(text))


def _without_user_name(text: str) -> str:
    home = os.path.expanduser("~").rstrip("\\/")  # noqa: PTH111 (never raises)
    if name := os.path.basename(home):  # noqa: PTH119
        text = re.sub(rf"(?<![\w/\\]){re.escape(home)}(?![\w-])", "~", text)
        text = re.sub(rf"(?<=[^/][\\/]){re.escape(name)}(?=[\\/])", "<user>", text)
    return _HOME_FOLDER.sub(r"\1<user>", text)
