import base64
import struct
from io import BytesIO

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from app.audio.decoding import decode, decode_blocks
from app.audio.recording import Recording
from app.audio.selection import AudioLimits, Selection
from app.errors import AppError, Problem
from tests.audio.media import (
    FORMATS,
    RATE,
    Track,
    encoded,
    hiss,
    muxed,
    read,
    refusal,
    similarity,
    tone,
    voice,
    voice_file,
    wav,
)

BAD_FILES = {
    "digital_silence.wav": (Problem.SILENT_AUDIO, "silent"),
    "empty.wav": (Problem.EMPTY_AUDIO, "0 bytes"),
    "float_with_nan.wav": (Problem.INVALID_SAMPLES, "NaN"),
    "header_only.wav": (Problem.EMPTY_AUDIO, "no samples"),
    "headerless_pcm.raw": (Problem.UNREADABLE_AUDIO, "`encoding`"),
    "image.png": (Problem.UNREADABLE_AUDIO, "not audio"),
    "playlist.ffconcat": (Problem.UNREADABLE_AUDIO, "playlist"),
    "text.wav": (Problem.UNREADABLE_AUDIO, "text"),
    "video_without_sound.mp4": (Problem.NO_AUDIO_TRACK, "no audio track"),
}


@pytest.mark.parametrize("kind", FORMATS)
def test_each_format_gives_the_same_sound(kind):
    recording = read(voice_file(kind))
    assert recording.samples.dtype == np.float32
    assert recording.seconds == pytest.approx(2, abs=0.1)
    assert similarity(recording.samples, voice()[: 2 * RATE]) > 0.95
    assert recording.samples.std() == pytest.approx(voice()[: 2 * RATE].std(), rel=0.25)


def test_public_files_give_the_length_of_their_source(shared):
    paths = sorted((shared / "formats/ordinary").iterdir())
    seconds = {path.name: read(path.read_bytes()).seconds for path in paths}
    assert len(seconds) == 47
    assert seconds == pytest.approx(dict.fromkeys(seconds, 4), abs=0.1)


@pytest.mark.parametrize("name", BAD_FILES)
def test_public_bad_files_are_refused_by_cause(shared, name):
    problem, words = BAD_FILES[name]
    with (shared / "formats/bad" / name).open("rb") as file, pytest.raises(AppError) as caught:
        decode(file)
    assert caught.value.problem is problem
    assert words in caught.value.detail


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64", "W64", "NIST"])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "ULAW"])
def test_samples_equal_libsndfiles(container, subtype):
    data = wav(voice(), RATE, subtype, container)
    np.testing.assert_array_equal(read(data).samples, soundfile.read(BytesIO(data))[0])


@pytest.mark.parametrize(
    "subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"]
)
def test_big_endian_wav_is_read_as_any_other(subtype):
    channels = [voice(), voice()[::-1]]
    big = wav(channels, 22_050, subtype, endian="BIG")
    assert big.startswith(b"RIFX")
    expected = read(wav(channels, 22_050, subtype), channel=1).samples
    tags = b"iXML" + struct.pack(">I", 2_000) + b"\xff" * 2_000
    np.testing.assert_array_equal(read(big + tags, channel=1).samples, expected)


@pytest.mark.parametrize("code", [b"\0\1\0\0", b"\0\0\0\1"])
def test_big_endian_wav_with_an_extensible_header(code):
    plain = wav(voice(), subtype="PCM_24", endian="BIG")
    extension = struct.pack(">HHI", 22, 24, 4) + code + bytes(12)
    data = plain[:16] + struct.pack(">IH", 40, 0xFFFE) + plain[22:36] + extension + plain[36:]
    np.testing.assert_array_equal(read(data).samples, read(plain).samples)


@pytest.mark.parametrize("endian", ["LITTLE", "BIG"])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
@pytest.mark.parametrize("claimed", [0, 3198, 0x7FFFFFFF, 0xFFFFFFFF])
def test_an_unfinished_wav_header_is_ignored(endian, subtype, claimed):
    data = bytearray(wav(voice(), RATE, subtype, endian=endian))
    at = data.index(b"data") + 4
    data[at : at + 4] = claimed.to_bytes(4, endian.lower())
    assert len(read(data).samples) == len(voice())


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_U8", "FLOAT"])
@pytest.mark.parametrize("name", [b"LIST", b"id3 ", b"iXML"])
def test_tags_after_the_audio_are_not_heard(subtype, name):
    plain = wav(voice()[:16_001], RATE, subtype)
    tags = name + struct.pack("<I", 20_000) + b"\xff" * 20_000
    np.testing.assert_array_equal(read(plain + tags).samples, read(plain).samples)


def test_a_tag_that_is_not_utf8():
    data = wav(voice(), RATE, "PCM_24")
    tag = b"LIST\x14\0\0\0INFOINAM\x08\0\0\0Z\xfcrich\0\0"
    assert len(read(data.replace(b"data", tag + b"data", 1)).samples) == len(voice())


@pytest.mark.parametrize("container", ["matroska", "mp4"])
def test_a_tracks_tag_that_is_not_utf8(container):
    data = muxed(container, Track(voice(), "libopus", language="fra"))
    assert read(data.replace(b"fra", b"\xfc\xfc\xfc").replace(b"Lavf", b"L\xe4vf")).speech.any()


@pytest.mark.parametrize("kind", ["ac3", "mp3"])
def test_another_format_that_says_wave_causes_no_warning(kind):
    assert read(bytes(8) + b"WAVE" + voice_file(kind)).speech.any()


@pytest.mark.parametrize("kind", ["mp3", "aac", "m4a", "wav", "wma"])
@pytest.mark.parametrize("residue", [hiss(2 * RATE), voice()[: 2 * RATE]], ids=["hiss", "voice"])
def test_what_peaks_at_minus_96_dbfs_is_silence(kind, residue):
    data = encoded(residue / np.abs(residue).max() * 10 ** (-96 / 20), *FORMATS[kind])
    assert refusal(data).problem is Problem.SILENT_AUDIO


@pytest.mark.parametrize(
    ("peak_dbfs", "save"),
    [
        (-75, wav),
        (-75, lambda samples: encoded(samples, *FORMATS["mp3"])),
        (-100, lambda samples: wav(samples, subtype="PCM_24")),
        (-140, lambda samples: wav(samples, subtype="FLOAT")),
    ],
)
def test_quiet_speech_is_heard_if_the_format_can_hold_it(peak_dbfs, save):
    recording = read(save(voice() / np.abs(voice()).max() * 10 ** (peak_dbfs / 20)))
    recording.require_speech()
    assert recording.speech_seconds > 0.6 * recording.seconds


def test_a_silent_part_of_a_long_file_holds_no_speech():
    samples = np.concatenate([voice(), np.tile(voice(), 12) / np.abs(voice()).max() / 2**15])
    data = wav(np.rint(samples * 2**15).astype(np.int16))
    assert not Recording(read(data).samples[20 * RATE :]).speech.any()
    assert refusal(data, ranges=((6, 12),)).problem is Problem.SILENT_AUDIO


def test_joined_files_may_change_rate_and_channels():
    first = encoded(voice(), "mp3", "libmp3lame", 44_100)
    second = encoded(voice(), "mp3", "libmp3lame", 22_050, layout="stereo")
    for data in (first + second, second + first):
        assert read(data).seconds == pytest.approx(2 * len(voice()) / RATE, abs=0.25)


def test_a_rate_that_keeps_changing_is_refused():
    pair = b"".join(encoded(tone(440, 0.1), "adts", "aac", rate) for rate in (16_000, 32_000))
    assert "keeps changing" in refusal(pair * 60).detail


def test_joined_files_without_timestamps_gain_no_silence():
    data = b"".join(encoded(tone(440, 3), "adts", "aac", rate) for rate in (16_000, 48_000, 8_000))
    assert read(data).seconds == pytest.approx(9, abs=0.4)


def test_amr_pauses_keep_their_length():
    sound, pause = b"\x3c" + bytes(range(31)), b"\x7c"  # 20 ms each
    assert read(b"#!AMR\n" + sound * 25 + pause * 50 + sound * 25).seconds == 2


@pytest.mark.parametrize("kind", ["aac", "flac", "mp3", "wav", "wav-float", "webm"])
def test_what_precedes_a_cut_is_kept(kind):
    data = voice_file(kind)
    assert 1 < read(data[: len(data) * 3 // 4 + 1]).seconds < 1.8


@pytest.mark.parametrize(
    ("data", "problem", "words"),
    [
        (b"", Problem.EMPTY_AUDIO, "empty"),
        (wav(np.zeros(0)), Problem.EMPTY_AUDIO, "no samples"),
        (wav(np.zeros(0), subtype="FLOAT"), Problem.EMPTY_AUDIO, "no samples"),
        (wav(np.zeros(RATE)), Problem.SILENT_AUDIO, "silent"),
        (wav(np.full(RATE, 0.25), 44_100), Problem.SILENT_AUDIO, "silent"),
        (wav([0.1, np.nan], subtype="FLOAT"), Problem.INVALID_SAMPLES, "NaN"),
        (wav([0.1, -np.inf], subtype="FLOAT"), Problem.INVALID_SAMPLES, "infinite"),
        (wav([0.1, 1e30], subtype="FLOAT"), Problem.INVALID_SAMPLES, "large"),
        (wav([0.1, 1e300], subtype="DOUBLE"), Problem.INVALID_SAMPLES, "large"),
        (wav(hiss(RATE), 1), Problem.SAMPLE_RATE_TOO_LOW, "1 Hz"),
        (wav(hiss(RATE), 100, "FLOAT"), Problem.SAMPLE_RATE_TOO_LOW, "100 Hz"),
        (wav(tone(440))[44:], Problem.UNREADABLE_AUDIO, "`sample_rate`"),
        (base64.b64encode(wav(tone(440))), Problem.UNREADABLE_AUDIO, "base64"),
        (base64.encodebytes(wav(tone(440))), Problem.UNREADABLE_AUDIO, "base64"),
        (b"data:audio/wav;base64,UklGRiQ", Problem.UNREADABLE_AUDIO, "base64"),
        (b'{"audio": "%s"}' % base64.b64encode(wav(tone(440))), Problem.UNREADABLE_AUDIO, "base64"),
        (b"recordings/me.wav", Problem.UNREADABLE_AUDIO, "text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("error")
def test_bad_input_is_refused_by_cause(data, problem, words):
    error = refusal(data)
    assert error.problem is problem
    assert words in error.detail


@pytest.mark.parametrize("name", ["linda-1", "john-1", "stranger-1"])
def test_headerless_speech_is_never_taken_for_another_format(name):
    for start in range(0, 10 * RATE, RATE):
        for subtype in ("PCM_16", "ULAW", "ALAW", "FLOAT"):
            data = wav(voice(name)[start : start + 3 * RATE], RATE, subtype, "RAW")
            assert "`encoding`" in refusal(data).detail


def test_a_playlist_cannot_read_local_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.wav").write_bytes(wav(voice()))
    (tmp_path / "list.ffconcat").write_text("ffconcat version 1.0\nfile private.wav\n")
    with (tmp_path / "list.ffconcat").open("rb") as file, pytest.raises(AppError, match="playlist"):
        decode(file)


def test_a_codec_without_a_decoder():
    data = voice_file("m4a").replace(b"mp4a", b"zzzz").replace(b"esds", b"free")
    assert "codec" in refusal(data).detail


def test_a_video_without_sound():
    file = BytesIO()
    with av.open(file, "w", "mp4") as output:
        stream = output.add_stream("mpeg4", 1, width=16, height=16)
        picture = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
        output.mux(stream.encode(picture) + stream.encode(None))
    assert refusal(file.getvalue()).problem is Problem.NO_AUDIO_TRACK


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
@pytest.mark.parametrize(
    ("limit", "at", "problem", "setting"),
    [
        ("max_seconds", 3, Problem.AUDIO_TOO_LONG, "VOICEID_MAX_AUDIO_SECONDS"),
        ("max_channels", 3, Problem.TOO_MANY_CHANNELS, "VOICEID_MAX_CHANNELS"),
        ("max_sample_rate", RATE, Problem.SAMPLE_RATE_TOO_HIGH, "VOICEID_MAX_SAMPLE_RATE"),
    ],
)
def test_limits_are_inclusive_and_named(subtype, limit, at, problem, setting):
    data = wav([tone(440, 3)] * 3, RATE, subtype)
    assert read(data, AudioLimits(**{limit: at})).seconds == 3
    error = refusal(data, AudioLimits(**{limit: at - 1}))
    assert error.problem is problem
    assert setting in error.detail


def test_a_small_file_of_hours_is_refused_before_any_decoding():
    hours = encoded(tone(440, 10), "adts", "aac", 8_000, bit_rate=4_000) * 1080
    with pytest.raises(AppError, match="1200 seconds"):
        next(decode_blocks(BytesIO(hours)))


@pytest.mark.parametrize("ranges", [(), ((1, 2), (15, 40))])
@pytest.mark.parametrize("subtype", ["PCM_16", "FLOAT"])
def test_blocks_are_bounded_and_join_to_the_whole(ranges, subtype):
    data = wav([hiss(1_000_000), hiss(1_000_000, seed=1)], 22_050, subtype)
    blocks = list(decode_blocks(BytesIO(data), Selection(ranges=ranges)))
    assert max(map(len, blocks)) < 15 * RATE
    np.testing.assert_array_equal(np.concatenate(blocks), read(data, ranges=ranges).samples)
    assert ranges or sum(map(len, blocks)) == round(1_000_000 * RATE / 22_050)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.filterwarnings("error")
@settings(max_examples=20)
@given(
    kept=st.floats(0, 1) | st.just(1),
    damage=st.lists(
        st.tuples(st.integers(-1000, 200) | st.integers(0, 1 << 20), st.binary(min_size=1)),
        max_size=6,
    ),
)
def test_damaged_files_give_audio_or_a_refusal(kind, kept, damage):
    data = bytearray(voice_file(kind))
    for position, junk in damage:
        start = position % len(data)
        data[start : start + len(junk)] = junk
    try:
        recording = read(data[: int(kept * len(data))])
    except AppError as error:
        assert error.problem.status in (413, 422)
    else:
        assert np.isfinite(recording.filterbank).all()
        assert np.isfinite(recording.quality.snr_db)
