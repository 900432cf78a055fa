"""API keys: shown once, stored hashed, and read afresh for every request."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime

from pydantic import SecretStr

from app.errors import AppError, Problem
from app.services.collections.lookup import require_usable_name
from app.services.keys.access import COMMAND_LINE, Caller, Role
from app.services.keys.rate_limits import RateLimits
from app.services.validation import TextValidator, require_visible
from app.storage import keys
from app.storage.database import Database
from app.storage.keys import StoredKey

PREFIX = "vid"


class KeyService:
    def __init__(
        self, database: Database, validator: TextValidator, configured: SecretStr | None
    ) -> None:
        self._database = database
        self._validator = validator
        self.rate_limits = RateLimits()
        self._configured = configured and _digest(configured.get_secret_value().strip())

    def create(
        self,
        name: str,
        role: Role,
        collections: Iterable[str] = (),
        requests_per_minute: int | None = None,
    ) -> tuple[StoredKey, str]:
        """The stored key, and the token that is never seen again."""
        key_id = secrets.token_hex(6)
        token = f"{PREFIX}_{key_id}_{secrets.token_hex(24)}"
        key = StoredKey(
            id=key_id,
            name=self._validator.name(name),
            digest=_digest(token),
            role=role,
            collections=sorted(set(map(self._validator.collection, collections))),
            created_at=datetime.now(UTC),
            requests_per_minute=requests_per_minute,
        )
        require_visible(key.name, "name")
        with self._database.write() as connection:
            for collection in key.collections:
                require_usable_name(connection, COMMAND_LINE, collection)
            keys.insert(connection, key)
        return key, token

    def list_all(self) -> list[StoredKey]:
        with self._database.read() as connection:
            return keys.list_all(connection)

    def revoke(self, key_id: str) -> None:
        with self._database.write(use_reserve=True) as connection:
            if not keys.revoke(connection, key_id):
                raise AppError(
                    Problem.KEY_NOT_FOUND, "No key has this id. `voiceid keys list` shows the ids."
                )

    def required(self) -> bool:
        """Whether a key has ever existed."""
        if self._configured:
            return True
        with self._database.read() as connection:
            return keys.any_exists(connection)

    def authenticate(self, token: str) -> Caller:
        digest = _digest(token)
        if self._configured and secrets.compare_digest(digest, self._configured):
            return Caller("VOICEID_API_KEY")
        key_id = token.removeprefix(f"{PREFIX}_").partition("_")[0]
        with self._database.read() as connection:
            key = keys.get(connection, key_id) if key_id.isalnum() else None
        if key is None or not secrets.compare_digest(digest, key.digest) or key.revoked_at:
            raise AppError(
                Problem.KEY_INVALID,
                "This key is unknown or revoked. Create one with `voiceid keys create NAME`.",
            )
        return Caller(
            f"key {key.id}", Role(key.role), frozenset(key.collections), key.requests_per_minute
        )


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
