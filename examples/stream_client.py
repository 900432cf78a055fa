"""Play a file into a live stream at its own pace, and print who is speaking.

    python examples/stream_client.py examples/linda-2.opus [http://127.0.0.1:8000]

The key, if the service needs one, is read from VOICEID_API_KEY.
"""

import os
import re
import sys
import time

import soundfile

import voiceid

CHUNK_SECONDS = 0.1


def play(audio: soundfile.SoundFile):
    """Replace the blocks with a microphone's, and leave out the sleep."""
    for block in audio.blocks(int(CHUNK_SECONDS * audio.samplerate)):
        yield block
        time.sleep(CHUNK_SECONDS)


def main(path: str, url: str = "http://127.0.0.1:8000") -> None:
    url = re.sub(r"^ws(.*)/stream$", r"http\1", url)  # the stream's own address will do too
    key = os.environ.get("VOICEID_API_KEY")
    with soundfile.SoundFile(path) as audio, voiceid.Client(url, key) as client:
        for event in client.stream(play(audio), audio.samplerate):
            if event.type == "speech_start":
                print(f"{event.time:7.2f}  {event.type}", flush=True)
            elif event.type != "ready":
                who = event.speaker.name if event.speaker else "unknown"
                print(f"{event.time:7.2f}  {event.type:12}  {who}", flush=True)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:]) if len(sys.argv) in (2, 3) else sys.exit(__doc__)
    except voiceid.VoiceIdError as error:
        sys.exit(f"Error: {error.detail}")
