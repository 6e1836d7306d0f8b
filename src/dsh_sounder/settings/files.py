"""Settings from a YAML file."""

import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import YAMLError
from ruamel.yaml.reader import ReaderError

from dsh_sounder.errors import SettingsError
from dsh_sounder.messages import Message, say

LARGEST_FILE_BYTES = 2**20


def read_yaml(path: Path) -> object:
    """Errors give the line's number but never its text, which may hold a secret."""
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE_BYTES + 1)
        if len(content) > LARGEST_FILE_BYTES:
            raise SettingsError("", say("settings.file_too_large", path=str(path)))
        return YAML(typ="safe", pure=True).load(content)
    except OSError as error:
        raise SettingsError(
            "", say("settings.file_unreadable", path=str(path), cause=str(error.strerror))
        ) from None
    except ReaderError:
        raise SettingsError("", say("settings.file_not_utf8", path=str(path))) from None
    except (YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = say("settings.file_line", path=str(path), line=mark.line + 1) if mark else str(path)
        if isinstance(error, DuplicateKeyError):
            raise SettingsError("", say("settings.file_repeats", place=place)) from None
        raise SettingsError(
            "", say("settings.file_not_yaml", place=place, hint=_hint(error, content))
        ) from None


def _hint(error: Exception, content: bytes) -> Message:
    problem = str(getattr(error, "problem", ""))
    if "\\t" in problem:
        return say("settings.yaml_tabs")
    if "escape" in problem:
        return say("settings.yaml_escape")
    if "constructor" in problem:
        return say("settings.yaml_tag")
    if content.lstrip().startswith(b"```"):
        return say("settings.yaml_fence")
    if re.search(r"(?m)^[ \w-]*:?[\u00a0\u3000]", content.decode(errors="replace")):
        return say("settings.yaml_space")
    return say("settings.yaml_colon")


def read_settings_file(path: Path) -> dict[str, Any]:
    """The file may also hold the `config:` block, or the whole row, as copied from a DSH patch."""
    values = read_yaml(path)
    if isinstance(values, list) and len(values) == 1:
        values = values[0]
    if isinstance(values, dict) and "config" in values and values.keys() <= {"config", "id", "name"}:
        values = values["config"]
    if not isinstance(values, dict):
        # An empty file is more likely a slip than a wish to search through public services.
        raise SettingsError("", say("settings.file_empty", path=str(path)))
    return {str(key): value for key, value in values.items()}
