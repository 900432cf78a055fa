"""Two servers on one database."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from app.settings import Settings
from app.storage.schema import open_database
from tests.support import cut, enroll, identify, send

WORDS = [cut("linda-1", start, start + 0.5) for start in (1, 2, 4, 5)]
COUNT_BUILDS = {
    "sqlite": [
        "CREATE TRIGGER count AFTER INSERT ON voiceprints "
        "BEGIN INSERT INTO builds VALUES (NEW.speaker_id); END"
    ],
    "postgresql": [
        "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS "
        "'BEGIN INSERT INTO builds VALUES (NEW.speaker_id); RETURN NEW; END'",
        "CREATE TRIGGER count AFTER INSERT ON voiceprints FOR EACH ROW EXECUTE FUNCTION note()",
    ],
}


@pytest.fixture
def start_together(start_server, database_url):
    """On an empty database both must migrate, and one that did it a second time would fail."""

    def start(**settings):
        servers = [start_server(wait=False, database_url=database_url, **settings) for _ in "ab"]
        return [server.wait_until_up().client for server in servers]

    return start


def searched(client):
    answer = identify(client, WORDS[0], top_k=100)
    return {one["id"]: one for one in answer["candidates"] + answer["skipped"]}


class Race:
    """Clients that fight over a few names, and check each change on the other replica."""

    def __init__(self, replicas):
        self.replicas = replicas
        self.ids, self.doomed, self.deleted = ["none"], set(), set()

    def step(self, seed):
        chance = random.Random(seed)
        here, there = chance.sample(self.replicas, 2)
        name, id_ = chance.choice("abcdefghijkl"), chance.choice(self.ids[-8:])
        action = chance.choice(["enroll", "enroll", "rename", "replace", "delete"])
        if action == "enroll":
            reply = send(here, "/speakers", chance.choice(WORDS), name=name, force=True)
            id_ = reply.json()["id"]
            self.ids.append(id_)
        elif action == "rename":
            reply = here.patch(f"/speakers/{id_}", json={"name": name})
        elif action == "replace":
            words = chance.sample(WORDS, 2)
            reply = send(here, f"/speakers/{id_}/samples", *words, method="PUT", force=True)
        else:
            self.doomed.add(id_)
            if (reply := here.delete(f"/speakers/{id_}")).status_code == 204:
                self.deleted.add(id_)
        assert reply.status_code in {200, 201, 204, 404, 409}, reply.text

        deleted_before = set(self.deleted)
        found = searched(there)
        assert not deleted_before & found.keys()
        assert not reply.is_success or id_ in found or id_ in self.doomed


def test_racing_replicas_agree_and_never_name_the_deleted(start_together, scale, report):
    race, steps = Race(start_together()), scale(100, 1000)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(race.step, range(steps)))
    report(changes_tried=steps, enrolled=len(set(race.ids)) - 1, deleted=len(race.deleted))

    listed = {one["id"]: one["name"] for one in race.replicas[0].get("/speakers").json()["items"]}
    assert race.deleted and listed.keys() == set(race.ids[1:]) - race.deleted
    assert len(set(listed.values())) == len(listed)
    first, second = map(searched, race.replicas)
    assert {id_: one["name"] for id_, one in first.items()} == listed
    assert second == {id_: pytest.approx(one, abs=1e-5) for id_, one in first.items()}


def test_replicas_that_start_together_rebuild_once(
    open_client, start_together, database_url, tmp_path
):
    old = open_client(database_url=database_url)
    ids = [enroll(old, str(number), "linda-3")["id"] for number in range(10)]
    settings = Settings(data_dir=tmp_path / "data", database_url=database_url)
    with closing(open_database(settings)) as database, database.read() as connection:
        for statement in ["CREATE TABLE builds (id TEXT)", *COUNT_BUILDS[connection.dialect.name]]:
            connection.exec_driver_sql(statement)
        for replica in start_together(engine="ggd:mfcc"):
            while (reply := send(replica, "/identify", WORDS[0], top_k=100)).status_code == 503:
                pass
            assert len(reply.json()["candidates"]) == len(ids)
        assert sorted(connection.exec_driver_sql("SELECT id FROM builds").scalars()) == sorted(ids)
