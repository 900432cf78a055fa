"""The entry point: detect speech, embed it, cluster the embeddings, and resegment."""

from collections.abc import Sequence
from typing import NamedTuple

from app.diarization.activity import Activity, Channel, detect_activity
from app.diarization.clustering import AgglomerativeClustering
from app.diarization.embedding import embed_subsegments
from app.diarization.progress import Resumable
from app.diarization.resegmentation import Segment, resegment
from app.scoring.similarity import Similarity


class Diarization(NamedTuple):
    segments: list[Segment]
    activity: Activity


def diarize(
    channels: Sequence[Channel],
    similarity: Similarity,
    *,
    num_voices: int | None = None,
    joins: Sequence[int] = (),
) -> Resumable[Diarization]:
    """No voice is on two channels. `joins` are the frames at which the audio was cut."""
    activity = yield from detect_activity(channels)
    subsegments = yield from embed_subsegments(channels, activity, joins, similarity)
    clustering = AgglomerativeClustering(subsegments, similarity, activity.band)
    labels = yield from clustering.voices(num_voices)
    segments = yield from resegment(subsegments, labels, channels, activity, similarity)
    return Diarization(segments, activity)
