"""Wyoming's own client, the proxy, and a stand-in for a speech-to-text server behind it."""

import asyncio
from contextlib import asynccontextmanager, suppress
from functools import partial

from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.event import Event, async_read_event, async_write_event
from wyoming.info import AsrModel, AsrProgram, Attribution, Info
from wyoming.server import AsyncTcpServer

import voiceid
from app.adapters.wyoming.enrolling import Enrolling
from app.adapters.wyoming.proxy import Connection, Proxy
from tests.support import RATE, free_port, pcm

ABOUT = {"attribution": Attribution("", ""), "installed": True, "description": "", "version": ""}
INFO = Info(asr=[AsrProgram("words", **ABOUT, models=[AsrModel("en", **ABOUT, languages=["en"])])])


async def transcriber(reader, writer, *, text="lights on", ends_after=None, drops=False):
    """It says how much audio it got, so that a test can see that all was passed on."""
    size = 0
    with suppress(ConnectionError):
        while event := await async_read_event(reader):
            size += len(event.payload or b"")
            if event.type == "describe":
                await async_write_event(INFO.event(), writer)
            if event.type == "audio-stop" or (ends_after and size >= ends_after):
                if not drops:
                    await async_write_event(Event("transcript-chunk", {"text": text}), writer)
                    await async_write_event(Transcript(text, {"size": size}).event(), writer)
                break
        writer.write_eof()
        await reader.read()
    writer.close()


@asynccontextmanager
async def proxied(
    transport, upstream=transcriber, enroll=None, url="http://127.0.0.1:8000", **options
):
    """Yields a function that speaks a command through the proxy, and returns the answer."""
    port, said = free_port(), options.pop("said", [])
    async with (
        await asyncio.start_server(upstream, "127.0.0.1", 0) as server,
        voiceid.AsyncClient(url, transport=transport) as client,
    ):
        address = options.pop("address", f"tcp://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        enrolling = enroll and Enrolling(client, enroll, None, said.append)
        proxy = Proxy(
            address, client, said.append, enrolling=enrolling, **{"timeout": 60} | options
        )
        await (listener := AsyncTcpServer("127.0.0.1", port)).start(partial(Connection, proxy))

        async def command(audio, first=None):
            data = pcm(audio) if audio is not None else b""
            chunks = (
                AudioChunk(RATE, 2, 1, data[at : at + 2048]) for at in range(0, len(data), 2048)
            )
            events = [Transcribe(language="en"), AudioStart(RATE, 2, 1), *chunks, AudioStop()]
            async with AsyncTcpClient("127.0.0.1", port) as assistant:
                for event in [first] if first else [one.event() for one in events]:
                    await assistant.write_event(event)
                return await assistant.read_event()

        yield command
        await listener.stop()
        await proxy.http.aclose()


def speak(transport, *commands, first=None, **options):
    async def run():
        async with proxied(transport, **options) as command:
            return [await command(audio, first) for audio in commands]

    return asyncio.run(run())
