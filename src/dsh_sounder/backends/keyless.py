"""The services behind `backend: keyless`."""

from dsh_sounder.models import Query

KEYLESS = ("tavily_keyless", "ddgs", "bing")


def order_for(query: Query) -> tuple[str, ...]:
    """Their names, in the order in which to ask them."""
    return KEYLESS
