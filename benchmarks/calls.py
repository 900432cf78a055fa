"""Measure calls in Twilio's framing, and print the rows of docs/calls.md.

    python -m benchmarks.calls DATA

DATA holds speech/. The models are those that are installed in VOICEID_DATA_DIR.
"""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

import numpy as np
from websockets.asyncio.client import connect

from app.features.frames import SAMPLE_RATE, Floats
from benchmarks.accuracy import row
from benchmarks.enrolled import Person, enroll, galleries, read_people, run
from benchmarks.servers import Server
from tests.adapters.framing import media, mulaw, opening
from training import augment

CALL_SECONDS = 12  # which hold about 10 s of speech
MESSAGE_SECONDS = 0.02
NUM_GALLERIES, NUM_CALLS, LOAD_SECONDS = 4, 50, 20


def by_telephone(person: Person, seconds: int) -> list[str]:
    samples: Floats = np.resize(np.concatenate(person.sessions), seconds * SAMPLE_RATE)
    return [json.dumps(message) for message in media(mulaw(augment.by_telephone(samples)))]


async def call(
    server: Server, messages: list[str], *, live: bool = False, **parameters: str
) -> tuple[str, float]:
    """The call's id, and how long after its last audio was due its last verdict was stored."""
    url, sid = str(server.http.base_url.copy_with(scheme="ws", path="/twilio")), uuid4().hex
    async with connect(url, proxy=None, ping_interval=None, compression=None) as socket:
        for message in opening(sid, **parameters):
            await socket.send(json.dumps(message))
        due = time.perf_counter()
        for text in messages:
            due += MESSAGE_SECONDS
            if live and due > time.perf_counter():
                await asyncio.sleep(due - time.perf_counter())
            await socket.send(text)
        await socket.send(json.dumps({"event": "stop"}))
        await socket.wait_closed()
        if socket.close_code != 1000:
            raise RuntimeError(f"The call ended with {socket.close_code}.")
    return sid, time.perf_counter() - due


def verdicts(server: Server, engine: str, data: Path) -> None:
    """Each member calls as themselves, and each stranger as a member. Members are the watchlist."""
    people = read_people(data / "speech/eval")
    messages = {person.name: by_telephone(person, CALL_SECONDS) for person in people}
    true, false = [], []
    for collection, enrolled, strangers in galleries(people, NUM_GALLERIES):
        enroll(server, enrolled, collection)

        def answer(caller: Person, claimed: Person, collection: str = collection) -> dict:
            fields = {"claim": claimed.name, "collection": collection, "watchlist": collection}
            sid, _ = asyncio.run(call(server, messages[caller.name], **fields))
            return server.http.get(f"/calls/{sid}").json()

        with ThreadPoolExecutor(2) as pool:
            true += pool.map(answer, enrolled, enrolled)
            false += pool.map(answer, strangers, enrolled * 2)
    for kind, answers in (("members", true), ("strangers", false)):
        accepted = sum(answer["verdict"] == "accept" for answer in answers)
        caught = sum(bool(answer["watchlist"]) for answer in answers)
        row(
            f"`{engine}`",
            kind,
            f"of {len(answers)}: {accepted} accepted",
            f"{caught} on the watchlist",
        )


def load(server: Server, engine: str, data: Path) -> None:
    """Callers who never stop talking, in real time."""
    people = read_people(data / "speech/eval", 10)
    enroll(server, people, "default")
    messages = {person.name: by_telephone(person, LOAD_SECONDS) for person in people}

    async def one(number: int) -> float:
        await asyncio.sleep(number / NUM_CALLS)
        name = people[number % len(people)].name
        return (await call(server, messages[name], live=True, claim=name, watchlist="default"))[1]

    async def together(count: int) -> list[float]:
        return await asyncio.gather(*map(one, range(count)))

    for count in (NUM_CALLS // 2, NUM_CALLS):
        before = server.processor_seconds()
        lag = max(asyncio.run(together(count)))
        cores = (server.processor_seconds() - before) / LOAD_SECONDS
        row(f"`{engine}`", f"{count} calls", f"at most {lag:.2f} s behind", f"{cores:.2f} cores")


if __name__ == "__main__":
    run(__doc__, verdicts, load)
