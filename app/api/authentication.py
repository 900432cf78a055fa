"""Decides who a caller is, from the headers alone."""

import re
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection

from app.errors import AppError, Problem
from app.services.keys.access import THIS_MACHINE, Caller
from app.services.keys.service import KeyService

FORWARDING_HEADER = re.compile(r".*(forwarded|-(real|client|connecting)-ip).*|via")


class Authenticator:
    def __init__(self, keys: KeyService, origins: tuple[str, ...], trusted: Caller | None) -> None:
        """`trusted` is the caller of every request, for an application that no socket serves."""
        self._keys = keys
        self._origins = origins
        self._trusted = trusted

    def authenticate(self, connection: HTTPConnection, token: str | None = None) -> Caller:
        """Reads the database. `token` stands in for the Authorization header."""
        if self._trusted:
            return self._trusted
        token = token or _bearer(connection.headers)
        if self._keys.required():
            if token:
                return self._keys.authenticate(token)
            raise AppError(
                Problem.KEY_REQUIRED,
                "Send `Authorization: Bearer KEY`. `voiceid keys create NAME` makes a key.",
            )
        if self._is_from_this_machine(connection):
            return THIS_MACHINE
        raise AppError(
            Problem.KEY_REQUIRED,
            "Until it has a key, the service answers only its own machine. Run "
            "`voiceid keys create NAME` there (with compose: `docker compose exec voiceid voiceid "
            "keys create NAME`) or set VOICEID_API_KEY, then send `Authorization: Bearer KEY`.",
        )

    def admit(self, connection: HTTPConnection) -> Caller:
        """Authenticate a request, and count it against its key's rate limit."""
        self._keys.rate_limits.count(caller := self.authenticate(connection))
        return caller

    def _is_from_this_machine(self, connection: HTTPConnection) -> bool:
        """Neither a proxy, a foreign web page nor a rebound DNS name passes for this machine."""
        headers = connection.headers
        host = headers.get("host", "")
        own_origins = (f"http://{host}", f"https://{host}", *self._origins)
        return (
            connection.client is not None
            and _is_loopback(connection.client.host)
            and _names_loopback(host)
            and all(origin in own_origins for origin in headers.getlist("origin"))
            and not any(map(FORWARDING_HEADER.fullmatch, headers))
        )


def _bearer(headers: Headers) -> str | None:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def _names_loopback(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return False
    return name == "localhost" or _is_loopback(name)


def _is_loopback(address: str) -> bool:
    try:
        return ip_address(address).is_loopback
    except ValueError:
        return False
