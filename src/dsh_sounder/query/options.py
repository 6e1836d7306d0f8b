"""What a caller may ask of one call, declared once for the API, the command line and the MCP tool."""

from typing import TypedDict


class Options(TypedDict, total=False):
    max_results: int | None
