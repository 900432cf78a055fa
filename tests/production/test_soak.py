"""Many clients, for a long time."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import psutil

from app.settings import MEGABYTE
from tests.support import clip, cut, enroll, send

WORDS = [cut("linda-1", start, start + 0.4 + start / 50) for start in (1, 2, 4, 5)]
CLIENTS = 32


def mixed_request(client, ids, chance):
    """`ids` has a place for each name, which holds its latest speaker."""
    place, word = chance.randrange(len(ids)), chance.choice(WORDS)
    path, method = f"/speakers/{ids[place]}", chance.choice(["POST", "PUT"])

    def enroll_again():
        reply = send(client, "/speakers", word, name=str(place), force=True)
        ids[place] = reply.json().get("id", ids[place])
        return reply

    weights = {
        lambda: send(client, "/identify", word): 20,
        lambda: client.post("/identify?engine=vq:mfcc", content=word): 5,
        lambda: client.post("/identify", content=clip("john-3")[:2500]): 3,
        lambda: send(client, f"{path}/verify", word): 8,
        lambda: send(client, "/compare", word, WORDS[0]): 2,
        lambda: send(client, "/timeline", word): 1,
        lambda: send(client, "/identify", chance.randbytes(500)): 5,
        lambda: send(client, "/identify", word, collection=str(chance.random()), channel=1): 3,
        enroll_again: 12,
        lambda: send(client, f"{path}/samples", word, method=method, force=True): 3,
        lambda: client.patch(path, json={"metadata": {"seen": chance.random()}}): 5,
        lambda: client.delete(path): 3,
        lambda: client.get(path): 12,
        lambda: client.get("/speakers?limit=5"): 8,
        lambda: client.get("/health"): 9,
        lambda: client.get("/metrics"): 1,
    }
    return chance.choices(list(weights), list(weights.values()))[0]()


def test_mixed_requests_never_fail_and_memory_stays_flat(start_server, database_url, scale, report):
    server, count = start_server(database_url=database_url), scale(600, 20_000)
    process = psutil.Process(server.process.pid)
    ids = [enroll(server.client, str(place), WORDS[0], force=True)["id"] for place in range(20)]

    def request(seed):
        reply = mixed_request(server.client, ids, random.Random(seed))
        return reply.status_code, process.memory_info().rss / MEGABYTE

    with ThreadPoolExecutor(CLIENTS) as pool:
        statuses, megabytes = zip(*pool.map(request, range(count)), strict=True)
    warm = megabytes[scale(count // 2, count // 10) :]
    start, end = median(warm[:100]), median(warm[-100:])
    report(
        statuses=dict(Counter(statuses)),
        warm_mb=round(start),
        end_mb=round(end),
        peak_mb=round(max(megabytes)),
    )
    assert set(statuses) == {200, 201, 204, 404, 409, 422}
    assert end <= 1.1 * start
