"""Audio for the tests: the example voices, tones, and files in many formats."""

from dataclasses import dataclass, field
from functools import cache
from io import BytesIO
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from scipy import signal

from app.audio.decoding import decode
from app.audio.selection import AudioLimits, Selection
from app.errors import AppError

RATE = 16_000
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"

FORMATS = {
    "aac": ("adts", "aac", 44_100),
    "ac3": ("ac3", "ac3", 48_000),
    "aiff": ("aiff", "pcm_s16be", 22_050),
    "alac": ("caf", "alac", 16_000),
    "au": ("au", "pcm_mulaw", 8_000),
    "avi": ("avi", "libmp3lame", 32_000),
    "flac": ("flac", "flac", 16_000),
    "flv": ("flv", "aac", 22_050),
    "m4a": ("mp4", "aac", 48_000),
    "mp3": ("mp3", "libmp3lame", 44_100),
    "mpg": ("mpeg", "mp2", 32_000),
    "opus": ("ogg", "libopus", 48_000),
    "ts": ("mpegts", "aac", 24_000),
    "wav": ("wav", "pcm_s16le", 48_000),
    "wav-adpcm": ("wav", "adpcm_ima_wav", 16_000),
    "wav-float": ("wav", "pcm_f32le", 11_025),
    "wav-u8": ("wav", "pcm_u8", 16_000),
    "webm": ("webm", "libopus", 48_000),
    "wma": ("asf", "wmav2", 22_050),
    "wv": ("wv", "wavpack", 16_000),
}


@cache
def voice(name="linda-3"):
    samples = read((EXAMPLES / f"{name}.opus").read_bytes()).samples
    samples.flags.writeable = False
    return samples


@cache
def voice_file(kind):
    return encoded(voice()[: 2 * RATE], *FORMATS[kind])


def read(data, limits=None, **selection):
    return decode(BytesIO(data), Selection(**selection), limits or AudioLimits())


def refusal(data, limits=None, **selection):
    with pytest.raises(AppError) as caught:
        read(data, limits, **selection)
    return caught.value


def wav(samples, rate=RATE, subtype="PCM_16", container="WAV", endian=None):
    """Several channels are given as a list."""
    file = BytesIO()
    soundfile.write(file, np.transpose(samples), rate, subtype, endian, container)
    return file.getvalue()


def encoded(samples, container, codec, rate, *, layout="mono", bit_rate=None):
    frame = av.AudioFrame.from_ndarray(np.array([samples], np.float32), "flt", "mono")
    frame.rate, frame.pts = RATE, 0
    file = BytesIO()
    with av.open(file, "w", container, options={"fflags": "bitexact"}) as output:
        stream = output.add_stream(codec, rate, layout=layout)
        stream.cctx.bit_rate = bit_rate or 64_000
        output.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()


@dataclass
class Track:
    """`pauses` maps a second of the samples to how much later it is played."""

    samples: np.ndarray
    codec: str = "aac"
    rate: int = 48_000
    layout: str = "mono"
    pauses: dict[int, float] = field(default_factory=dict)
    language: str | None = None
    disposition: str | None = None


def muxed(container, *tracks, picture=False):
    """The picture starts at 0, in a codec whose start FFmpeg learns only by decoding it."""
    file = BytesIO()
    with av.open(file, "w", container) as output:
        video = picture and output.add_stream("libx264", 5, width=16, height=16)
        streams = [output.add_stream(t.codec, t.rate, layout=t.layout) for t in tracks]
        for stream, track in zip(streams, tracks, strict=True):
            stream.metadata.update({"language": track.language} if track.language else {})
            if track.disposition:
                stream.disposition = av.stream.Disposition[track.disposition]
        packets = [p for pair in zip(streams, tracks, strict=True) for p in _packets(*pair)]
        if video:
            for index in range(50):
                frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
                frame.pts = index
                packets += video.encode(frame)
            packets += video.encode(None)
        output.mux(sorted(packets, key=lambda packet: float(packet.dts * packet.time_base)))
    return file.getvalue()


def _packets(stream, track):
    packets = []
    for start in range(0, len(track.samples), RATE):
        second = np.array([track.samples[start : start + RATE]], np.float32)
        frame = av.AudioFrame.from_ndarray(second, "flt", "mono")
        frame.rate, frame.pts = RATE, start
        packets += stream.encode(frame)
    packets += stream.encode(None)
    for packet in packets:
        tick = float(packet.time_base)
        delay = sum(pause for at, pause in track.pauses.items() if max(packet.pts, 0) * tick >= at)
        packet.pts = packet.dts = packet.pts + round(delay / tick)
    return packets


def tone(hz, seconds=1, rate=RATE):
    return (0.5 * np.sin(2 * np.pi * hz / rate * np.arange(int(seconds * rate)))).astype(np.float32)


def hiss(length, level=0.1, seed=0):
    return level * np.random.default_rng(seed).standard_normal(length, np.float32)


def with_hiss(samples, snr_db):
    return samples + hiss(len(samples), float(samples.std()) / 10 ** (snr_db / 20))


def filtered(samples, order, hz, kind="low"):
    sections = signal.butter(order, hz, kind, fs=RATE, output="sos")
    return signal.sosfilt(sections, samples).astype(np.float32)


def by_telephone(samples, subtype="ULAW"):
    narrow = signal.resample_poly(filtered(samples, 4, [300, 3400], "band"), 1, 2)
    return read(wav(narrow, 8_000, subtype)).samples


def similarity(first, second):
    """The highest correlation at any delay."""
    products = signal.correlate(first, second)
    return np.abs(products).max() / np.linalg.norm(first) / np.linalg.norm(second)


def start_of(part, whole):
    """The second of the whole at which the part is heard."""
    return (signal.correlate(whole, part).argmax() - len(part) + 1) / RATE
