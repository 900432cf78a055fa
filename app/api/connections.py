"""Limits that uvicorn lacks, on connections that the application has not accepted."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import DATA_OPCODES, Frame
from websockets.server import ServerProtocol

from app.settings import MEGABYTE

HEADER_SECONDS = 10
MAX_FIRST_MESSAGE_BYTES = MEGABYTE // 4
MAX_MESSAGE_BYTES = 4 * MEGABYTE


class HttpConnection(HttpToolsProtocol):
    """Closes a connection that is slow to send its headers, or to end a body that was refused."""

    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_headers()

    def data_received(self, data: bytes | memoryview) -> None:
        if self.cycle and self.cycle.response_complete:
            self._expect_headers()
        super().data_received(data)

    def on_headers_complete(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = None
        super().on_headers_complete()

    def _expect_headers(self) -> None:
        if not self._deadline:
            self._deadline = self.loop.call_later(HEADER_SECONDS, self.transport.close)


class SocketConnection(WebSocketsSansIOProtocol):
    """A WebSocket's key comes in its first message, so until then it is given little memory."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.conn = _SmallFirstMessage(max_size=MAX_FIRST_MESSAGE_BYTES, logger=self.logger)

    def data_received(self, data: bytes) -> None:
        is_backed_up = len(self.conn.reader.buffer) > MAX_FIRST_MESSAGE_BYTES
        if self.close_sent and (is_backed_up or self.conn.parser_exc):
            self.transport.write_eof()  # closing at once could lose the refusal that was sent
        else:
            super().data_received(data)

    def handle_parser_exception(self) -> None:
        """Refuse a message that is too large or malformed, and let the client close first."""
        self.queue.put_nowait({"type": "websocket.disconnect", "code": 1006})
        self.transport.write(b"".join(self.conn.data_to_send()))
        self.transport.write_eof()
        self.close_sent = self.disconnected = True
        if not self.close_timer:
            self.close_timer = self.loop.call_later(self.close_timeout, self.transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        # The parser is in a reference cycle, which would keep these until a full collection.
        self.conn.reader.discard()
        self.frames.clear()


class _SmallFirstMessage(ServerProtocol):
    def recv_frame(self, frame: Frame) -> None:
        super().recv_frame(frame)
        if frame.fin and frame.opcode in DATA_OPCODES:
            self.max_message_size = MAX_MESSAGE_BYTES
