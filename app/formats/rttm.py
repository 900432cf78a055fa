"""A timeline in NIST's Rich Transcription Time Marked format."""

import re

from voiceid.answers import Timeline

BLANK = "<NA>"


def as_rttm(timeline: Timeline, recording_name: str) -> str:
    """Fields are parted by spaces, so names get underscores. Different names stay different."""
    fields = {v.label: v.label for v in timeline.voices if _field(v.label) == v.label != BLANK}
    for voice in timeline.voices:
        field = _field(voice.label)
        while voice.label not in fields and field in (BLANK, *fields.values()):
            field += "_"
        fields.setdefault(voice.label, field)
    return "".join(
        f"SPEAKER {_field(recording_name) or 'audio'} {(turn.channel or 0) + 1} {turn.start:.3f} "
        f"{turn.end - turn.start:.3f} {BLANK} {BLANK} {fields[turn.label]} {BLANK} {BLANK}\n"
        for turn in timeline.turns
    )


def _field(text: str) -> str:
    return re.sub(r"\s", "_", text)
