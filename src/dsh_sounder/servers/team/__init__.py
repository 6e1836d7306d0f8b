"""One Sounder for a team, over HTTP: SearXNG's API and MCP, on Starlette and uvicorn."""
