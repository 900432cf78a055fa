"""Who is asking, and what they may touch."""

from dataclasses import dataclass
from enum import StrEnum

from app.errors import AppError, Problem


class Role(StrEnum):
    """Each role may do all that the ones before it may."""

    IDENTIFY = "identify"
    ENROLL = "enroll"
    ADMIN = "admin"


@dataclass(frozen=True)
class Caller:
    actor: str  # as the audit trail names them
    role: Role = Role.ADMIN
    collections: frozenset[str] = frozenset()  # none listed means all
    requests_per_minute: int | None = None

    def sees(self, collection: str) -> bool:
        return not self.collections or collection in self.collections

    def require_role(self, role: Role) -> None:
        ranks = list(Role)
        if ranks.index(self.role) < ranks.index(role):
            raise AppError(
                Problem.FORBIDDEN, f"This needs a key with the {role} role; yours has {self.role}."
            )

    def require_collection(self, collection: str) -> None:
        if not self.sees(collection):
            allowed = ", ".join(sorted(self.collections))
            raise AppError(
                Problem.FORBIDDEN, f"This key is confined. Set `collection` to one of: {allowed}."
            )

    def require_all_collections(self) -> None:
        if self.collections:
            raise AppError(Problem.FORBIDDEN, "This needs a key that is not confined.")


COMMAND_LINE = Caller("command line")
THIS_MACHINE = Caller("this machine")
