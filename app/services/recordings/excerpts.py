"""The speech that stands for one voice of a recording."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from uuid import uuid4

from app.audio.flac import as_stored, encode_flac
from app.audio.recording import MIN_SPEECH_SECONDS, Recording
from app.diarization.turns import gathered, joined
from app.engines.neural.engine import NeuralEngine
from app.features.frames import FRAMES_PER_SECOND
from app.formats.entries import SampleEntry
from app.scoring.bands import Band
from app.scoring.query import Query
from app.scoring.registry import Recognizer, Registry
from app.scoring.similarity import Similarity
from app.scoring.voiceprints import Template, Unusable
from app.services.recordings.timelines import Diarized
from app.services.speakers.entries import entry_of
from app.services.speakers.samples import sample_digest
from app.services.speakers.voiceprints import VoiceprintBuilder
from app.storage import embeddings
from app.storage.database import Database
from app.storage.speakers import StoredSample

MAX_FRAMES = 30 * FRAMES_PER_SECOND - 2  # a frame is longer than its step


@dataclass(frozen=True)
class Excerpt:
    """Ready to be searched for, and to become a voice's sample."""

    sample: StoredSample
    flac: bytes
    builder: VoiceprintBuilder
    template: Template | Unusable
    query: Query
    summary: SampleEntry  # enough to make a voice of it later, with no audio


def longest_turns(heard: Diarized, voice: int) -> Recording | None:
    """Whole turns are easier for a person to recognise than scraps from all over."""
    chosen, left = [], MAX_FRAMES
    for turn in sorted(joined(heard.found.alone(voice)), key=lambda one: -one.seconds):
        if left:
            chosen.append(replace(turn, stop=min(turn.stop, turn.start + left)))
            left -= chosen[-1].stop - turn.start
    if not chosen:
        return None
    activity = heard.found.activity
    speech = gathered(chosen, heard.channels, activity.speech)
    speech.narrowband = activity.band is Band.NARROW
    speech = speech.excerpt(0, MAX_FRAMES)
    return speech if speech.speech_seconds >= MIN_SPEECH_SECONDS else None


def prepare_excerpt(
    speech: Recording,
    recognizer: Recognizer,
    registry: Registry,
    database: Database,
    *,
    keep_audio: bool,
) -> Excerpt:
    flac, engine = encode_flac(speech.samples), recognizer.engine
    sample = StoredSample(
        id=str(uuid4()),
        created_at=datetime.now(UTC),
        digest=sample_digest(as_stored(speech)),
        quality=speech.quality,
        several_voices=False,
        has_audio=keep_audio,
    )
    builder = VoiceprintBuilder(database, {sample.id: speech})
    network = Similarity.for_recognizer(recognizer, registry).network
    (pieces,) = builder.embeddings(network, [sample]).values()
    builder.embed_for_all(registry, [] if keep_audio else [sample])
    query = pieces.query() if isinstance(engine, NeuralEngine) else Query.of(engine, speech)
    query.snr_db = speech.snr_db
    means = [embeddings.entry_of(network, pieces.averaged())]
    summary = entry_of(replace(sample, has_audio=False), means)
    return Excerpt(sample, flac, builder, builder.build(engine, [sample]), query, summary)
