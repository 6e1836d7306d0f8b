"""Set-up's sentences as JSON, for the bridge, which says them before any Python has been found."""

import json

from dsh_sounder.messages import entries


def setup_text() -> str:
    return json.dumps(entries("setup_script"), ensure_ascii=False, indent=2) + "\n"
