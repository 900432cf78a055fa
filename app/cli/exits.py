"""Exit codes. docs/cli.md lists them."""

from enum import IntEnum

from app.errors import Problem


class Exit(IntEnum):
    NO_MATCH = 1
    USAGE = 2
    REFUSED = 3
    NOT_ALLOWED = 4
    UNAVAILABLE = 5


def exit_code(problem: Problem) -> Exit:
    if problem is Problem.INVALID_SETTING:
        return Exit.USAGE
    if problem.status in {401, 403}:
        return Exit.NOT_ALLOWED
    return Exit.REFUSED if problem.status < 500 else Exit.UNAVAILABLE
