"""A timeline in NIST's Rich Transcription Time Marked format."""

import re
from collections.abc import Sequence

from voiceid.answers import Turn

BLANK = "<NA>"


def as_rttm(turns: Sequence[Turn], recording_name: str) -> str:
    """Fields are parted by spaces, so names get underscores. Different names stay different."""
    labels = dict.fromkeys(turn.label for turn in turns)
    fields = {label: label for label in labels if _field(label) == label != BLANK}
    for label in labels:
        field = _field(label)
        while label not in fields and field in (BLANK, *fields.values()):
            field += "_"
        fields.setdefault(label, field)
    return "".join(
        f"SPEAKER {_field(recording_name) or 'audio'} {(turn.channel or 0) + 1} {turn.start:.3f} "
        f"{turn.end - turn.start:.3f} {BLANK} {BLANK} {fields[turn.label]} {BLANK} {BLANK}\n"
        for turn in turns
    )


def _field(text: str) -> str:
    return re.sub(r"\s", "_", text)
