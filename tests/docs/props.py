"""The files that the pages expect their reader to have, made from the example clips."""

import shutil

import av
import numpy as np

from app.models.catalogue import COMPACT_MODEL
from tests.support import RATE, samples, wav

SUBTITLES = "1\n00:00:00,500 --> 00:00:07,000\nHello.\n\n2\n00:00:08,000 --> 00:00:11,000\nHi.\n"


def write_props(folder):
    shutil.copy(COMPACT_MODEL, folder / "model.onnx")
    (folder / "john.raw").write_bytes((samples("john-3") * 32767).astype("<i2").tobytes())
    sides = [np.resize(samples(name), 40 * RATE) for name in ("john-2", "linda-2")]
    (folder / "call.wav").write_bytes(wav(np.column_stack(sides)))
    (folder / "meeting.srt").write_text(SUBTITLES)
    _write_aac(folder / "meeting.m4a", np.concatenate([samples("linda-2"), samples("stranger-2")]))
    _write_voices(folder / "voices")
    (folder / "meetings").mkdir()
    shutil.copy(folder / "meeting.m4a", folder / "meetings")


def _write_aac(path, audio):
    frame = av.AudioFrame.from_ndarray(audio[None], format="fltp", layout="mono")
    frame.sample_rate = RATE
    with av.open(path, "w") as file:
        stream = file.add_stream("aac", rate=RATE, layout="mono")
        file.mux([*stream.encode(frame), *stream.encode()])


def _write_voices(folder):
    """Nine speakers with two sessions each: a voice that is played at another speed is another."""
    for voice in ("linda", "john", "stranger"):
        for rate in (13_000, 16_000, 20_000):
            for session in (1, 2):
                path = folder / f"{voice} {rate}" / f"day {session}" / "hello.wav"
                path.parent.mkdir(parents=True)
                path.write_bytes(wav(samples(f"{voice}-{session}")[: 5 * RATE], rate))
