"""Keeps what is typed into the form out of the settings file, if it is a secret."""

import re
from typing import Any

import httpx2

from dsh_sounder.errors import SettingsError
from dsh_sounder.net.routes import login_header
from dsh_sounder.settings.normalize import CREDENTIAL_REFERENCE, DIRECT, SECRET_HEADER

_MOVED_LOGIN = re.compile(r"Basic \$\{(SOUNDER_\w+_AUTHORIZATION)(?:_2)*\}")
_RANDOM_RUN = re.compile(r"(?=[a-z]{0,31}\d)(?=\d{0,31}[a-z])[a-z\d]{16}", re.IGNORECASE)


def _is_secret(name: str, value: str) -> bool:
    return bool(value and (SECRET_HEADER.search(name) or _RANDOM_RUN.search(value)))


def refuse_secret(key: str, address: str) -> None:
    """For an address whose login or token has nowhere else to go."""
    if address == DIRECT:
        return
    url = httpx2.URL(address)
    if key == "proxy" and url.userinfo:
        raise SettingsError(
            key,
            "must not hold a login, which would be written to the settings file. "
            "Put that address in the HTTPS_PROXY environment variable instead.",
        )
    pasted_key = "." not in url.host and _RANDOM_RUN.search(url.host)
    if url.userinfo or pasted_key or any(_is_secret(*pair) for pair in url.params.multi_items()):
        raise SettingsError(
            key,
            "must not hold a login or a token, which would be written to the settings file. "
            "Use a credential instead.",
        )


def move_secrets(service: dict[str, Any], moved: dict[str, str], taken: set[str]) -> dict[str, Any]:
    """One service's tidy settings, with its login and secret headers as references to credentials.

    Those credentials are added to `moved`, under names that are not among `taken`.
    """
    service = dict(service)
    headers = dict(service.pop("headers", None) or {})
    url = httpx2.URL(service.get("endpoint") or "")
    place = url.netloc.decode() or service.get("backend", "")

    def credential_name(header: str) -> str:
        return re.sub(r"[^A-Z\d]+", "_", f"SOUNDER_{place}_{header}".upper())

    def reference(header: str, secret: str) -> str:
        name = credential_name(header)
        while name in taken or moved.get(name, secret) != secret:
            name += "_2"
        moved[name] = secret
        return f"${{{name}}}"

    # A login that came from an address goes with that address: to no other host, and not beside a new login.
    earlier = _MOVED_LOGIN.fullmatch(headers.get("Authorization", ""))
    if earlier and (url.userinfo or earlier[1] != credential_name("Authorization")):
        del headers["Authorization"]
    if url.userinfo:
        if "authorization" in map(str.lower, headers):
            raise SettingsError("endpoint", "holds a login, and so does the Authorization header. Keep one.")
        headers["Authorization"] = login_header(url)["authorization"]
        service["endpoint"] = str(url.copy_with(userinfo=b""))
    if url.host:
        refuse_secret("endpoint", service["endpoint"])
    for name, value in headers.items():
        if _is_secret(name, value) and not CREDENTIAL_REFERENCE.search(value):
            # The scheme stays in the file, so that the form's field for this credential takes a bare token.
            scheme = re.match(r"((?i:basic|bearer) +)?", value)[0]  # type: ignore[index]
            headers[name] = scheme + reference(name, value.removeprefix(scheme))
    return service | {"headers": headers} if headers else service
