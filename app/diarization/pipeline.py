"""The steps from audio to segments of voices, in order."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from app.diarization.activity import Activity, Channel, detect_activity
from app.diarization.assignment import Assignment
from app.diarization.clustering import AgglomerativeClustering
from app.diarization.embedding import embed_subsegments
from app.diarization.progress import Resumable, progress
from app.diarization.resegmentation import Segment, resegment
from app.diarization.segmentation import segment
from app.diarization.turns import gathered
from app.engines.base import Engine
from app.engines.neural.engine import NeuralEngine
from app.features.frames import Floats
from app.features.vectors import unit
from app.models.segmenter import Segmenter
from app.scoring.bands import Band, in_band
from app.scoring.query import Query
from app.scoring.similarity import Similarity

ROUNDS = 2
AMPLE_SECONDS = 10


class Diarization(NamedTuple):
    segments: list[Segment]
    embeddings: dict[int, Floats]  # of the voices that are ever heard alone
    activity: Activity

    def alone(self, voice: int) -> list[Segment]:
        return [one for one in self.segments if one.voice == voice and not one.overlapped]

    def query(self, voice: int, engine: Engine, channels: Sequence[Channel]) -> Query:
        """What the voice says alone. The windows' embeddings serve where there are many."""
        own, band = self.alone(voice), self.activity.band
        seconds = sum(segment.seconds for segment in own)

        def prepare(wanted: Band) -> Floats:
            if isinstance(engine, NeuralEngine) and wanted is band and seconds > AMPLE_SECONDS:
                return self.embeddings[voice]
            recording = gathered(own, channels, self.activity.speech)
            recording.narrowband = band is Band.NARROW
            return engine.query(in_band(recording, wanted))

        return Query(seconds, band, prepare, self.activity.quality.snr_db)

    def rename(self, voice: int, other: int) -> None:
        for one in self.segments:
            one.voice = other if one.voice == voice else one.voice


def diarize(
    channels: Sequence[Channel],
    similarity: Similarity,
    segmenter: Segmenter | None,
    *,
    num_voices: int | None = None,
    joins: Sequence[int] = (),
) -> Resumable[Diarization]:
    """No voice is on two channels. `joins` are the frames at which the audio was cut."""
    activity = yield from detect_activity(channels)
    segmentation = yield from segment(channels, activity, segmenter)
    band = activity.band
    subsegments = yield from embed_subsegments(channels, segmentation, joins, similarity, band)
    # A channel on which nobody ever speaks alone still needs a voice.
    heard_alone = set(subsegments.channels[~subsegments.overlapped].tolist())
    is_mixed = subsegments.overlapped & [one in heard_alone for one in subsegments.channels]
    clean, mixed = subsegments[~is_mixed], subsegments[is_mixed]

    clustering = AgglomerativeClustering(clean, similarity, band)
    assignment = Assignment(clean, similarity, band)
    labels = yield from clustering.cluster(num_voices)
    for _ in range(ROUNDS):
        relabelled = assignment.relabel(labels)
        if relabelled.max() + 1 >= (num_voices or 1):
            labels = clustering.merge(relabelled, num_voices)
        yield progress("grouping", 0.1)

    segments = yield from resegment(clean, labels, channels, activity, similarity)
    spans = zip(mixed.channels.tolist(), mixed.starts.tolist(), mixed.stops.tolist(), strict=True)
    for span, voices in zip(spans, assignment.pairs(mixed, labels), strict=True):
        allowed = [voice for voice in voices if voice < (num_voices or math.inf)]
        segments += [Segment(voice, *span, overlapped=True) for voice in allowed]
    return Diarization(segments, dict(enumerate(unit(clean.totals(labels)[0]))), activity)
