import asyncio

import httpx2

from app.cli.transport import StreamingTransport


def test_an_interrupted_request_stops_the_application_too():
    async def interrupt():
        started, calls = asyncio.Event(), []

        async def endless(_scope, _receive, _send):
            calls.append(asyncio.current_task())
            started.set()
            await asyncio.Event().wait()

        async with httpx2.AsyncClient(transport=StreamingTransport(endless)) as http:
            request = asyncio.create_task(http.get("http://localhost/"))
            await started.wait()
            request.cancel()
            await asyncio.wait([request])
        return [call.cancelled() for call in calls]

    assert asyncio.run(interrupt()) == [True]
