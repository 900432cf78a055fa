"""Measure the shipped detector on audio that it was not trained on.

python -m training.detector.measure FOLDER...

Prints how many files under each folder pass as speech. A recording with an RTTM file beside it
is also compared with that, frame by frame.
"""

import argparse
from pathlib import Path

import numpy as np

from app.audio.decoding import decode
from app.audio.recording import MIN_SPEECH_SECONDS
from app.audio.vad import Mask
from app.features.frames import FRAMES_PER_SECOND
from training.corpus import AUDIO_SUFFIXES


def annotated_speech(rttm: Path, num_frames: int) -> Mask:
    speech = np.zeros(num_frames, bool)
    for line in rttm.read_text().splitlines():
        start, duration = (round(float(field) * FRAMES_PER_SECOND) for field in line.split()[3:5])
        speech[start : start + duration] = True
    return speech


def report(folder: Path) -> str:
    passed, found, annotated = [], [], []
    for path in sorted(path for path in folder.rglob("*") if path.suffix in AUDIO_SUFFIXES):
        with path.open("rb") as file:
            recording = decode(file)
        passed.append(recording.speech_seconds >= MIN_SPEECH_SECONDS)
        if (rttm := path.with_suffix(".rttm")).exists():
            found.append(recording.speech)
            annotated.append(annotated_speech(rttm, len(recording.speech)))
    line = f"{folder}: {sum(passed)} of {len(passed)} pass"
    if annotated:
        ours, theirs = np.concatenate(found), np.concatenate(annotated)
        line += (
            f"; {ours[theirs].mean():.1%} of speech kept, {ours[~theirs].mean():.1%} of the rest"
        )
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    for folder in parser.parse_args().folders:
        print(report(folder), flush=True)


if __name__ == "__main__":
    main()
