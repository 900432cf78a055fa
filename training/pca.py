"""Fit what the classic engines ship: the principal axes, then each feature set's background.

python -m training.pca SPEECH/train
"""

import argparse
from dataclasses import asdict
from pathlib import Path

import numpy as np

from app.audio.recording import Recording
from app.engines.classic import loud_speech
from app.engines.classic.ubm import UBM, UBM_FOLDER
from app.engines.pieces import evenly_spaced
from app.features.frames import SAMPLE_RATE
from app.features.pca import PCA_FILE, fit_pca, full_cepstrum
from app.features.sets import FEATURE_SETS
from training import corpus

# Connected speech counts most, although single words are most of the corpus.
SPEAKERS_BY_CORPUS = {"libri": 240, "ocean": 50, "commands": 50, "crema": 20, "arabic": 10}
SECONDS_EACH = 8
FRAMES_EACH = 150


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("speech", type=Path, help="the training speech")
    recordings = read_recordings(parser.parse_args().speech)
    masks = [loud_speech(recording) for recording in recordings]

    def pooled(extract):
        return np.vstack(
            [
                evenly_spaced(list(extract(recording.samples)[mask]), FRAMES_EACH, offset=0)
                for recording, mask in zip(recordings, masks, strict=True)
                if mask.any()
            ]
        )

    mean, projection = fit_pca(pooled(full_cepstrum))
    np.savez(PCA_FILE, mean=mean, projection=projection)
    for name, feature_set in FEATURE_SETS.items():
        features = pooled(feature_set.extract)
        np.savez(UBM_FOLDER / f"{name}.npz", **asdict(UBM.fit(features)))
        print(f"{name}: {len(features)} frames of {len(recordings)} speakers")


def read_recordings(root: Path) -> list[Recording]:
    """The opening seconds of some speakers of each corpus. Those held out stay unheard."""
    speakers = corpus.held_in(root)
    recordings = []
    for name, count in SPEAKERS_BY_CORPUS.items():
        members = [speaker for speaker in speakers if corpus.corpus_of(speaker) == name]
        for speaker in members[:: max(1, len(members) // count)][:count]:
            samples = corpus.read(speaker)[0]
            recordings.append(Recording(samples[: SECONDS_EACH * SAMPLE_RATE].copy()))
    return recordings


if __name__ == "__main__":
    main()
