"""Options that several commands share."""

from typing import Annotated

from typer import BadParameter, Option

from app.audio.selection import parse_ranges
from app.errors import AppError

DEFAULT_JOBS = 4


# The service checks these too, but would refuse every file of a folder in turn.
def _checked_rate(rate: float | None) -> float | None:
    if rate is not None and not 0 < rate <= 1:
        raise BadParameter("it must be above 0 and at most 1.")
    return rate


def _checked_ranges(text: str | None) -> str | None:
    try:
        parse_ranges(text or "")
    except AppError as error:
        raise BadParameter(error.detail) from None
    return text


Url = Annotated[
    str | None,
    Option(
        envvar="VOICEID_URL", metavar="ADDRESS", help="Use this server instead of the local data."
    ),
]
Key = Annotated[
    str | None, Option(envvar="VOICEID_API_KEY", metavar="TOKEN", help="The API key for --url.")
]
Collection = Annotated[
    str | None, Option(metavar="NAME", help="The collection of speakers, if not `default`.")
]
Engine = Annotated[
    str | None, Option(metavar="NAME", help="One of `voiceid models list`, if not the default.")
]
MaxFalseMatchRate = Annotated[
    float | None,
    Option(
        metavar="RATE",
        callback=_checked_rate,
        help="The chance that you accept of naming a stranger, if not 0.01.",
    ),
]
Among = Annotated[
    list[str] | None, Option(metavar="NAME", help="Search only these names; repeat the option.")
]
Channel = Annotated[
    int | None, Option(metavar="NUMBER", help="Use only this channel, counted from 0.")
]
ChannelOrEach = Annotated[
    str | None, Option(metavar="NUMBER", help="Use only this channel, from 0, or `each` one apart.")
]
Consent = Annotated[str | None, Option(metavar="TEXT", help="How the person agreed to enroll.")]
Ranges = Annotated[
    str | None,
    Option(
        metavar="SECONDS", callback=_checked_ranges, help="Use only these seconds: 12.5-20,31-40."
    ),
]
Focus = Annotated[bool, Option("--focus", help="Search each voice of a file by itself.")]
Jobs = Annotated[int, Option(min=1, max=64, metavar="NUMBER", help="Requests at a time.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first in a terminal.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
AsCsv = Annotated[bool, Option("--csv", help="Print CSV.")]


def require_one_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise BadParameter("Choose one of --json and --csv.")
