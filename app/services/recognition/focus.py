"""Separates the voices of a clip in time, so that each can be searched by itself."""

from typing import NamedTuple

from app.audio.recording import Recording
from app.audio.selection import Ranges
from app.audio.time_map import TimeMap
from app.diarization.pipeline import diarize
from app.diarization.progress import finish
from app.diarization.resegmentation import Segment
from app.diarization.turns import gathered, joined
from app.models.segmenter import Segmenter
from app.scoring.similarity import Similarity

MIN_SPEECH_SECONDS = 0.3


class Part(NamedTuple):
    recording: Recording
    ranges: list[list[float]] | None = None  # in the caller's file


def separate_voices(
    recording: Recording, ranges: Ranges, similarity: Similarity, segmenter: Segmenter | None
) -> list[Part]:
    time_map = TimeMap(ranges)
    found = finish(diarize([recording], similarity, segmenter, joins=time_map.joins))
    groups = []
    for voice in dict.fromkeys(segment.voice for segment in found.segments):
        own, alone = [one for one in found.segments if one.voice == voice], found.alone(voice)
        groups.append(alone if _seconds(alone) > _seconds(own) / 2 else own)
    # Someone who only ever talks over two others has been taken for them.
    overlap = [Segment(0, 0, one.start, one.stop) for one in found.segments if one.overlapped]
    if overlap and not any(one.overlapped for group in groups for one in group):
        groups.append(overlap)

    def part(segments: list[Segment]) -> Part:
        audio = gathered(segments, [recording], found.activity.speech)
        audio.narrowband = recording.narrowband
        spans = [time_map.in_file(turn.start, turn.stop) for turn in joined(segments)]
        return Part(audio, [list(span) for some in spans for span in some])

    parts = [one for one in map(part, groups) if one.recording.speech_seconds >= MIN_SPEECH_SECONDS]
    return parts or [part([Segment(0, 0, 0, len(recording.speech))])]


def _seconds(segments: list[Segment]) -> float:
    return sum(segment.seconds for segment in segments)
