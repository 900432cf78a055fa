"""Describes a stored speaker, with what would make them easier to recognise."""

from collections.abc import Iterator
from dataclasses import asdict

from app.storage.speakers import StoredSample, StoredSpeaker
from voiceid.answers import Advice, Sample, Speaker

ENOUGH_SPEECH_SECONDS = 10
MIN_SNR_DB = 15
MAX_CLIPPING = 0.005


def describe(speaker: StoredSpeaker, *more_advice: Advice) -> Speaker:
    seconds = round(sum(sample.quality.speech_seconds for sample in speaker.samples), 2)
    advice = [item for sample in speaker.samples for item in _about(sample)]
    if seconds < ENOUGH_SPEECH_SECONDS:
        message = (
            f"There are only {seconds:g} s of speech. "
            f"Add more speech, to reach {ENOUGH_SPEECH_SECONDS} s at least."
        )
        advice.insert(0, Advice(code="more_speech", message=message))
    return Speaker(
        id=speaker.id,
        name=speaker.name,
        collection=speaker.collection,
        metadata=speaker.metadata,
        created_at=speaker.created_at,
        consent=speaker.consent,
        speech_seconds=seconds,
        samples=[
            Sample(
                id=sample.id,
                created_at=sample.created_at,
                filename=sample.filename,
                has_audio=sample.has_audio,
                **asdict(sample.quality),
            )
            for sample in speaker.samples
        ],
        advice=[*advice, *more_advice],
    )


def _about(sample: StoredSample) -> Iterator[Advice]:
    quality = sample.quality
    if quality.snr_db < MIN_SNR_DB:
        yield Advice(
            code="less_noise",
            message=f"A sample's speech is only {quality.snr_db:.0f} dB above the noise. "
            "Record somewhere quieter, or closer to the microphone.",
            sample_id=sample.id,
        )
    if quality.clipping > MAX_CLIPPING:
        yield Advice(
            code="clipping",
            message=f"A sample is so loud that clipping distorts {quality.clipping:.1%} of it. "
            "Turn the microphone down, or move back from it.",
            sample_id=sample.id,
        )
    if sample.several_voices:
        yield Advice(
            code="several_voices",
            message="A sample seems to hold two people, or someone other than the rest do. "
            "Replace it with one of the speaker alone, or pick their parts with `ranges`.",
            sample_id=sample.id,
        )
