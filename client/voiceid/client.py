"""The calls of `AsyncClient`, for code that does not await.

They run on an event loop in another thread, so they work even where a loop is running already, as
in a notebook.
"""

import asyncio
import os
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from functools import wraps
from typing import Any, Concatenate, Self, Unpack

from voiceid.async_client import DEFAULT_URL, AsyncClient
from voiceid.options import ClientOptions, ConnectionOptions

_loops: dict[int, asyncio.AbstractEventLoop] = {}  # by process: a fork leaves threads behind
_starting = threading.Lock()


def _background_loop() -> asyncio.AbstractEventLoop:
    if os.getpid() not in _loops:
        with _starting:
            if os.getpid() not in _loops:
                loop = asyncio.new_event_loop()
                threading.Thread(target=loop.run_forever, name="voiceid", daemon=True).start()
                _loops[os.getpid()] = loop
    return _loops[os.getpid()]


def _blocking[**P, T](
    call: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Client, P], T]:
    @wraps(call)
    def method(self: Client, /, *arguments: P.args, **options: P.kwargs) -> T:
        return self._wait_for(call(self._async, *arguments, **options))

    return method


def _iterating[**P, T](
    call: Callable[Concatenate[AsyncClient, P], AsyncGenerator[T]],
) -> Callable[Concatenate[Client, P], Generator[T]]:
    @wraps(call)
    def method(self: Client, /, *arguments: P.args, **options: P.kwargs) -> Generator[T]:
        items = call(self._async, *arguments, **options)  # the loop closes it once it is dropped
        while True:
            try:
                yield self._wait_for(items.__anext__())
            except StopAsyncIteration:
                return

    return method


class Client:
    """A voiceid service, seen from one collection. Use it in a `with` block, or close it.

    Audio is a path, bytes, a binary file, or `(samples, rate)`. A speaker is a name, an id, or an
    answer that holds one. A call that fails raises `VoiceIdError`. Threads can share a client.
    The options are those of `AsyncClient`.
    """

    def __init__(
        self, url: str = DEFAULT_URL, key: str | None = None, **options: Unpack[ConnectionOptions]
    ) -> None:
        self._async = AsyncClient(url, key, **options)
        self._running: set[asyncio.Task[Any]] = set()

    @classmethod
    def local(
        cls, data_dir: str | os.PathLike[str] | None = None, **options: Unpack[ClientOptions]
    ) -> Self:
        """Start a private service on this machine's data, which lasts as long as the client."""
        from voiceid.local import LocalService

        service = LocalService(data_dir)
        return cls(service.url, service.key, transport=service, **options)

    @property
    def collection(self) -> str:
        return self._async.collection

    identify = _blocking(AsyncClient.identify)
    verify = _blocking(AsyncClient.verify)
    compare = _blocking(AsyncClient.compare)
    timeline = _blocking(AsyncClient.timeline)
    rttm = _blocking(AsyncClient.rttm)
    label_transcript = _blocking(AsyncClient.label_transcript)
    stream = _iterating(AsyncClient.stream)
    get_call = _blocking(AsyncClient.get_call)

    enroll = _blocking(AsyncClient.enroll)
    speakers = _blocking(AsyncClient.speakers)
    find_speaker = _blocking(AsyncClient.find_speaker)
    get_speaker = _blocking(AsyncClient.get_speaker)
    update_speaker = _blocking(AsyncClient.update_speaker)
    delete_speaker = _blocking(AsyncClient.delete_speaker)
    add_samples = _blocking(AsyncClient.add_samples)
    replace_samples = _blocking(AsyncClient.replace_samples)
    delete_sample = _blocking(AsyncClient.delete_sample)
    merge_speakers = _blocking(AsyncClient.merge_speakers)
    opt_out = _blocking(AsyncClient.opt_out)
    lift_opt_out = _blocking(AsyncClient.lift_opt_out)

    add_recording = _blocking(AsyncClient.add_recording)
    get_recording = _blocking(AsyncClient.get_recording)
    wait_for_recording = _blocking(AsyncClient.wait_for_recording)
    recording_text = _blocking(AsyncClient.recording_text)
    recording_audio = _blocking(AsyncClient.recording_audio)
    recordings = _blocking(AsyncClient.recordings)
    delete_recording = _blocking(AsyncClient.delete_recording)
    voices = _blocking(AsyncClient.voices)
    voice_audio = _blocking(AsyncClient.voice_audio)
    name_voice = _blocking(AsyncClient.name_voice)
    unlink_voice = _blocking(AsyncClient.unlink_voice)
    delete_voice = _blocking(AsyncClient.delete_voice)

    collections = _blocking(AsyncClient.collections)
    get_collection = _blocking(AsyncClient.get_collection)
    create_collection = _blocking(AsyncClient.create_collection)
    set_policies = _blocking(AsyncClient.set_policies)
    delete_collection = _blocking(AsyncClient.delete_collection)

    engines = _blocking(AsyncClient.engines)
    access = _blocking(AsyncClient.access)
    health = _blocking(AsyncClient.health)
    metrics = _blocking(AsyncClient.metrics)

    def close(self) -> None:
        """Calls that other threads are still waiting for are cancelled."""

        async def cancel_and_close() -> None:
            others = self._running - {asyncio.current_task()}
            await asyncio.gather(*(t for t in others if t.cancel()), return_exceptions=True)
            await self._async.close()

        self._wait_for(cancel_and_close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _wait_for[T](self, call: Coroutine[Any, Any, T]) -> T:
        async def tracked() -> T:
            task = asyncio.create_task(call)
            self._running.add(task)
            task.add_done_callback(self._running.discard)
            return await task

        future = asyncio.run_coroutine_threadsafe(tracked(), _background_loop())
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C
