"""Reading JSON of unknown quality by dotted paths, such as `data.webPages.value`."""

from typing import Any

Json = dict[str, Any]


def at(value: object, path: str) -> Any:
    """None where the path leads nowhere. In a list, a number picks an item and a name is read from each."""
    for name in filter(None, path.split(".")):
        if isinstance(value, list) and name.isdecimal():
            value = value[int(name)] if int(name) < len(value) else None
        elif isinstance(value, list):
            value = [item[name] for item in value if isinstance(item, dict) and name in item] or None
        else:
            value = as_object(value).get(name)
    return value


def texts_at(value: object, *paths: str) -> list[str]:
    """Every string that the paths lead to, in a list or alone."""
    found = (at(value, path) for path in paths)
    each = (item for one in found for item in (one if isinstance(one, list) else [one]))
    return [item for item in each if isinstance(item, str) and item.strip()]


def text_at(value: object, *paths: str) -> str:
    return next(iter(texts_at(value, *paths)), "")


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}
