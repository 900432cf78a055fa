"""Calls the application in this process. httpx2's own transport holds a body back until it ends."""

import asyncio
from collections.abc import AsyncIterator

import httpx2
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class StreamingTransport(httpx2.AsyncBaseTransport):
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        messages: asyncio.Queue[Message | None] = asyncio.Queue()

        async def overheard(scope: Scope, receive: Receive, send: Send) -> None:
            async def send_twice(message: Message) -> None:
                messages.put_nowait(message)
                await send(message)

            await self._app(scope, receive, send_twice)

        call = asyncio.create_task(httpx2.ASGITransport(overheard).handle_async_request(request))
        call.add_done_callback(lambda _: messages.put_nowait(None))
        body = _Body(messages, call)
        try:
            start = await messages.get()
        except asyncio.CancelledError:  # or the call would read on in files that are being closed
            await body.aclose()
            raise
        if start is None:
            return await call
        return httpx2.Response(start["status"], headers=start["headers"], stream=body)


class _Body(httpx2.AsyncByteStream):
    def __init__(
        self, messages: asyncio.Queue[Message | None], call: asyncio.Task[httpx2.Response]
    ) -> None:
        self._messages = messages
        self._call = call

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while message := await self._messages.get():
            yield message.get("body", b"")
        await self._call

    async def aclose(self) -> None:
        self._call.cancel()
        await asyncio.wait([self._call])
