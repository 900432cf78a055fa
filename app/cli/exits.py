"""How a command ends. docs/cli.md lists the exit codes."""

from enum import IntEnum

from app.errors import AppError
from voiceid import VoiceIdError

REMEDIES = {  # what the client cannot know
    "key_required": " Here, give the key with --key or VOICEID_API_KEY.",
    "invalid_setting": " See --url and --key.",
    "speaker_not_found": " `voiceid speakers list` shows who is enrolled.",
}


class Exit(IntEnum):
    NO_MATCH = 1
    USAGE = 2
    REFUSED = 3
    NOT_ALLOWED = 4
    UNAVAILABLE = 5


def explain(error: AppError | VoiceIdError) -> tuple[str, Exit]:
    line = " ".join(error.detail.splitlines())
    problem = error.problem if isinstance(error, AppError) else error
    if problem is error:
        line += REMEDIES.get(problem.code, "")
    if problem.code == "invalid_setting":
        return line, Exit.USAGE
    if problem.status in {401, 403}:
        return line, Exit.NOT_ALLOWED
    return line, Exit.REFUSED if problem.status < 500 else Exit.UNAVAILABLE
