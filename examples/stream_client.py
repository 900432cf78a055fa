"""Play a file into WS /stream at its own pace, and print who is speaking.

    python examples/stream_client.py examples/linda-2.opus [ws://127.0.0.1:8000/stream]

The key, if the service needs one, is read from VOICEID_API_KEY.
"""

import asyncio
import json
import os
import sys

import soundfile
from websockets.asyncio.client import ClientConnection, connect

MESSAGE_SECONDS = 0.1


async def play(socket: ClientConnection, audio: soundfile.SoundFile) -> None:
    """Replace the blocks with a microphone's, and leave out the sleep."""
    for block in audio.blocks(int(MESSAGE_SECONDS * audio.samplerate), always_2d=True):
        await socket.send((block.mean(axis=1).clip(-1, 1) * 32767).astype("<i2").tobytes())
        await asyncio.sleep(MESSAGE_SECONDS)
    await socket.send(json.dumps({"type": "end"}))


async def main(path: str, url: str = "ws://127.0.0.1:8000/stream") -> str | None:
    with soundfile.SoundFile(path) as audio:
        async with connect(url) as socket:
            options = {"encoding": "s16le", "sample_rate": audio.samplerate}
            await socket.send(json.dumps(options | {"key": os.environ.get("VOICEID_API_KEY")}))
            async for message in socket:
                event = json.loads(message)
                if event["type"] == "error":
                    return f"Error: {event['detail']}"
                if event["type"] == "ready":
                    playing = asyncio.create_task(play(socket, audio))
                    continue
                who = (
                    (event["speaker"] or {"name": "unknown"})["name"] if "speaker" in event else ""
                )
                print(f"{event['time']:7.2f}  {event['type']:12}  {who}".rstrip(), flush=True)
            await playing
    return None


if __name__ == "__main__":
    sys.exit(asyncio.run(main(*sys.argv[1:])) if len(sys.argv) in (2, 3) else __doc__)
