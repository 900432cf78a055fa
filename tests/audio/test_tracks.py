"""Times as a player shows them, several tracks, and ranges far into a file."""

import tracemalloc
from functools import cache
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.audio import tracks
from app.audio.decoding import channel_blocks
from app.audio.selection import AudioLimits, Selection
from app.errors import Problem
from tests.audio.media import (
    RATE,
    Track,
    hiss,
    muxed,
    read,
    refusal,
    similarity,
    start_of,
    voice,
    wav,
)

CODECS = {"matroska": "libopus", "mp4": "aac", "mov": "pcm_s16le", "mpegts": "mp2", "flv": "aac"}
SHORT = AudioLimits(max_seconds=5)


def linda():
    return voice("linda-1")[: 4 * RATE]


def john():
    return voice("john-1")[: 3 * RATE]


@cache
def long_file(container, codec):
    return muxed(container, Track(np.concatenate([voice("linda-1"), voice("john-1")]), codec))


@pytest.mark.parametrize("container", CODECS)
@pytest.mark.parametrize("delay", [0, 0.08, 4])
def test_sound_that_starts_after_the_picture(container, delay):
    data = muxed(container, Track(linda(), CODECS[container], pauses={0: delay}), picture=True)
    assert start_of(linda(), read(data).samples) == pytest.approx(delay, abs=0.03)
    part = read(data, ranges=((delay + 2, delay + 3.5),)).samples
    assert start_of(part, linda()) == pytest.approx(2, abs=0.03)


def test_a_range_before_the_sound_is_silent():
    data = muxed("matroska", Track(linda(), pauses={0: 6}), picture=True)
    assert refusal(data, ranges=((0, 2),)).problem is Problem.SILENT_AUDIO


@pytest.mark.parametrize("container", ["matroska", "mp4", "mpegts"])
def test_sound_alone_starts_at_zero_whatever_its_clock_says(container):
    data = muxed(container, Track(linda(), pauses={0: 7_200}))
    assert start_of(linda(), read(data).samples) == pytest.approx(0, abs=0.03)


@pytest.mark.parametrize("container", ["matroska", "mp4", "mpegts", "flv"])
def test_a_gap_in_the_timestamps_is_silence(container):
    samples = read(muxed(container, Track(linda(), pauses={2: 5}))).samples
    assert start_of(linda()[-RATE:], samples) == pytest.approx(8, abs=0.03)
    assert not samples[3 * RATE : 6 * RATE].any()


def test_a_broadcast_may_change_its_clock():
    jump = muxed("mpegts", Track(linda(), pauses={2: 5_000}))
    assert read(jump).seconds == pytest.approx(4, abs=0.1)
    joined = jump + muxed("mpegts", Track(linda(), pauses={2: 1}))
    assert read(joined).seconds == pytest.approx(9, abs=0.1)


@pytest.mark.parametrize("at", [0, 2])
def test_a_huge_offset_costs_no_memory(at):
    data = muxed("matroska", Track(linda(), pauses={at: 1e6}), picture=True)
    tracemalloc.start()
    error = refusal(data)
    part = read(data, ranges=((1e6 + 2.5, 1e6 + 3.5),)).samples
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert error.problem is Problem.AUDIO_TOO_LONG
    assert start_of(part, linda()) == pytest.approx(2.5, abs=0.03)
    assert peak < 10_000_000


@pytest.mark.parametrize("container", ["matroska", "mp4", "mpegts"])
@pytest.mark.parametrize("layout", ["mono", "stereo", "5.1"])
def test_each_track_is_a_channel(container, layout):
    data = muxed(
        container, Track(john(), rate=22_050), Track(linda(), layout=layout, pauses={0: 2})
    )
    both = read(data)
    assert both.seconds == pytest.approx(6, abs=0.1)
    first, second = both.distinct_channels
    assert start_of(linda(), second) - start_of(john(), first) == pytest.approx(2, abs=0.002)
    assert min(similarity(first, john()), similarity(second, linda())) > 0.95
    np.testing.assert_allclose(both.samples, (first + second) / 2, atol=1e-6)
    np.testing.assert_array_equal(read(data, channel=1).samples, second)
    assert "0 to 1" in refusal(data, channel=2).detail


def test_a_range_may_pass_the_end_of_the_shorter_track():
    data = muxed("mp4", Track(john()), Track(linda(), pauses={0: 6}))
    (first, second), *_ = channel_blocks(BytesIO(data), Selection(ranges=((7, 9),)), SHORT)
    assert not first.any()
    assert start_of(second, linda()) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(
    "mark", [{"language": "fra"}, {"disposition": "comment"}, {"disposition": "visual_impaired"}]
)
def test_a_dubbed_track_or_a_commentary_is_left_out(mark):
    main = Track(linda(), language="eng", disposition="default")
    recording = read(muxed("matroska", Track(john(), **mark), main))
    assert similarity(recording.samples, linda()) > 0.95


def test_a_copy_in_another_codec_is_no_second_voice():
    data = muxed("matroska", Track(linda(), layout="stereo"), Track(linda(), "ac3", layout="5.1"))
    assert similarity(read(data).samples, linda()) > 0.9


def test_tracks_count_against_the_limit_on_channels():
    data = muxed("mp4", *[Track(john()[:RATE], layout="stereo")] * 3)
    assert read(data, AudioLimits(max_channels=3)).speech.any()
    assert refusal(data, AudioLimits(max_channels=2)).problem is Problem.TOO_MANY_CHANNELS


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        *CODECS.items(),
        ("wav", "pcm_s16le"),
        ("wav", "adpcm_ima_wav"),
        ("flac", "flac"),
        ("mp3", "libmp3lame"),
        ("adts", "aac"),
        ("ogg", "libopus"),
    ],
)
def test_the_limit_is_on_what_the_ranges_keep(container, codec):
    data = long_file(container, codec)
    whole = read(data).samples
    parts = read(data, SHORT, ranges=((21.5, 24.5), (8, 10), (22, 23))).samples
    assert len(parts) == 5 * RATE
    for start, part in [(8, parts[: 2 * RATE]), (21.5, parts[2 * RATE :])]:
        assert start_of(part, whole) == pytest.approx(start, abs=0.001)
        assert similarity(part, whole[int(start * RATE) :][: len(part)]) > 0.9
    assert refusal(data, SHORT, ranges=((8, 10), (20, 23.1))).problem is Problem.AUDIO_TOO_LONG
    past_the_end = refusal(data, SHORT, ranges=((1_220, 1_222),)).detail
    assert float(past_the_end.split()[-1][:-1]) == pytest.approx(len(whole) / RATE, abs=0.1)


@given(st.lists(st.tuples(st.integers(0, 380), st.integers(1, 20)), min_size=1, max_size=6))
def test_skipping_loses_no_sample(spans):
    ranges = tuple((start / 10, (start + length) / 10) for start, length in spans)
    tenths = sorted({start + step for start, length in spans for step in range(length)})
    data, samples = noise_as_flac()
    expected = samples.reshape(400, -1)[tenths].ravel()
    np.testing.assert_array_equal(read(data, ranges=ranges).samples, expected)


@cache
def noise_as_flac():
    data = wav(hiss(40 * RATE), container="FLAC")
    return data, read(data).samples


def test_skipping_is_bounded_and_decodes_nothing(monkeypatch):
    data = long_file("ogg", "libopus")
    monkeypatch.setattr(tracks, "MAX_UNUSED_SECONDS", 0)
    assert read(data, SHORT, ranges=((22, 23),)).seconds == 1
    monkeypatch.setattr(tracks, "MAX_SKIPPED_PACKETS", 500)
    assert "seconds up to 11" in refusal(data, SHORT, ranges=((22, 23),)).detail
