"""What the doctor reports."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dsh_sounder.errors import BackendError, SounderError
from dsh_sounder.messages import Message

# Only `fail` means that searches would fail.
Status = Literal["ok", "note", "warn", "fail"]


class Finding(Struct, frozen=True, omit_defaults=True):
    check: str
    status: Status
    message: Message | str
    fix: Message | str = ""


class Section(Struct, frozen=True):
    title: str
    findings: list[Finding]


def from_error(check: str, error: SounderError, status: Status = "fail") -> Finding:
    """In a search's own words, so that one entry of the manual covers both."""
    if isinstance(error, BackendError):
        return Finding(check, status, str(error.what_failed), str(error.fix or ""))
    return Finding(check, status, str(error))


def failed(findings: Iterable[Finding]) -> bool:
    return any(finding.status == "fail" for finding in findings)


def softened(findings: Iterable[Finding], status: Status) -> list[Finding]:
    """For faults that something else makes up for."""
    return [replace(finding, status=status) if finding.status == "fail" else finding for finding in findings]
