"""Synthesize the clips in examples/ with public-domain Piper voices.

pip install piper-tts huggingface-hub av
python training/examples.py examples
"""

import argparse
from pathlib import Path

import av
import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from piper import PiperVoice

BITS_PER_SECOND = 24_000
PAUSE_SECONDS = 0.25
VOICES = {
    "linda": "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "john": "en/en_US/john/medium/en_US-john-medium",
    "stranger": "en/en_GB/cori/high/en_GB-cori-high",
}
TEXTS = {
    "linda": [
        "Every morning I walk down to the harbour to watch the fishing boats come in. "
        "The gulls arrive first, shouting over the waves, and the baker opens her shutters. "
        "By seven the whole village smells of fresh bread, coffee and salt.",
        "My brother keeps bees behind the old railway station. "
        "Last June they gave him enough honey to fill thirty large jars.",
        "Could you leave the garden gate open for me this evening, please?",
    ],
    "john": [
        "The night train to the mountains leaves just after eleven, and it is usually half empty. "
        "I like to choose a seat by the window, pour some tea, and read a few pages. "
        "When I wake up, there is snow on both sides of the track.",
        "We spent the whole weekend painting the kitchen a cheerful yellow. "
        "Now, of course, all the other rooms look rather shabby.",
        "I think I left my blue umbrella at your office on Thursday.",
    ],
    "stranger": [
        "Our library has a small room at the top of the stairs where nobody ever goes. "
        "It holds nothing but maps, some of them showing islands that never existed. "
        "On rainy afternoons I unroll one, and plan a voyage that I shall never make.",
        "Good afternoon, I have a parcel here for the people next door.",
    ],
}


def load_voice(name: str) -> PiperVoice:
    model, config = (
        hf_hub_download("rhasspy/piper-voices", VOICES[name] + suffix)
        for suffix in (".onnx", ".onnx.json")
    )
    return PiperVoice.load(model, config)


def speak(voice: PiperVoice, text: str, path: Path) -> None:
    rate = voice.config.sample_rate
    pause = np.zeros(int(PAUSE_SECONDS * rate), np.float32)
    parts = [part for said in voice.synthesize(text) for part in (said.audio_float_array, pause)]
    frame = av.AudioFrame.from_ndarray(0.7 * np.concatenate(parts)[None], "flt", "mono")
    frame.rate = rate
    with av.open(path, "w") as container:
        stream = container.add_stream("libopus", 48_000, layout="mono")
        stream.cctx.bit_rate = BITS_PER_SECOND
        container.mux(stream.encode(frame) + stream.encode(None))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    onnxruntime.set_seed(0)
    for name, texts in TEXTS.items():
        voice = load_voice(name)
        for number, text in enumerate(texts, 1):
            speak(voice, text, folder / f"{name}-{number}.opus")


if __name__ == "__main__":
    main()
