import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event, text

from app.errors import AppError, Problem
from app.services.container import Services
from app.settings import Settings
from app.storage import database as base
from app.storage import events, postgresql
from app.storage.schema import open_database
from app.storage.tables import schema
from tests.fixtures.service import services_of
from tests.support import PHRASE, enroll, free_port, named, send


@pytest.fixture
def connect(tmp_path):
    """Opens the database, as one more process would."""
    with ExitStack() as stack:

        def opened(url=None):
            settings = Settings(data_dir=tmp_path, database_url=url)
            return stack.enter_context(closing(open_database(settings)))

        yield opened


def record(connection, speaker_id):
    events.record(connection, "test", "enrolled", "default", speaker_id)


def recorded(database):
    with database.read() as connection:
        return [one.speaker_id for one in events.trail(connection)]


def test_the_migrations_make_the_tables_that_the_code_expects(connect, database_url):
    options = {"compare_type": True, "include_name": lambda name, *_: name != "spacer"}
    with connect(database_url).read() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts=options), schema) == []


def test_a_failed_write_leaves_nothing(connect, database_url):
    database = connect(database_url)
    with pytest.raises(ZeroDivisionError), database.write() as connection:
        record(connection, "undone")
        raise ZeroDivisionError
    with database.write() as connection:
        record(connection, "kept")
    assert recorded(database) == ["kept"]


def test_no_write_can_overtake_one_that_commits_late(connect, database_url):
    slow, quick = connect(database_url), connect(database_url)

    def write():
        with quick.write() as connection:
            record(connection, "second")

    with ThreadPoolExecutor() as pool, slow.write() as connection:
        record(connection, "first")
        with pytest.raises(TimeoutError):
            pool.submit(write).result(0.2)
        assert recorded(quick) == []
    assert recorded(quick) == ["first", "second"]


def test_a_start_does_not_wait_for_a_long_write(connect, database_url):
    with connect(database_url).write() as connection:
        record(connection, "slow")
        assert recorded(connect(database_url)) == []


def test_a_writer_that_waits_too_long_is_told_so(connect, monkeypatch):
    monkeypatch.setattr(base, "LOCK_TIMEOUT_SECONDS", 0.01)
    database = connect()
    with database.write(), pytest.raises(AppError, match="busy"), database.write():
        pass


def test_a_hung_replica_loses_the_write_lock(connect, postgres, monkeypatch):
    url = postgres.create_database()
    hung, other = connect(url), connect(url)
    with pytest.raises(AppError) as caught, ExitStack() as held:
        with monkeypatch.context() as patch:
            patch.setattr(postgresql, "IDLE_WRITER_SECONDS", 0.1)
            record(held.enter_context(hung.write()), "never committed")
        with other.write() as connection:
            record(connection, "kept")
    assert caught.value.problem is Problem.DATABASE_UNAVAILABLE
    assert recorded(hung) == ["kept"]


def test_a_task_excludes_the_same_task_but_no_writer(connect, database_url):
    first, second = connect(database_url), connect(database_url)

    def same_task():
        with second.exclusive("task"):
            return recorded(second)

    with ThreadPoolExecutor() as pool, first.exclusive("task"):
        waiting = pool.submit(same_task)
        with pytest.raises(TimeoutError):
            waiting.result(0.2)
        with second.write() as connection:
            record(connection, "meanwhile")
    assert waiting.result() == ["meanwhile"]


def test_an_outside_reader_delays_the_purge_but_no_start(connect, tmp_path):
    database = connect()
    with database.write() as connection:
        record(connection, "logged")
    with closing(sqlite3.connect(tmp_path / "voiceid.db")) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM events").fetchall()
        with pytest.raises(AppError, match="another program is using"):
            database.purge_deleted(timeout_seconds=0)
        assert recorded(connect()) == ["logged"]
    connect()
    assert (tmp_path / "voiceid.db-wal").stat().st_size == 0


def test_a_half_read_audit_trail_delays_no_purge(connect, monkeypatch):
    monkeypatch.setattr(events, "BATCH_SIZE", 2)
    database = connect()
    with database.write() as connection:
        for speaker_id in "abcde":
            record(connection, speaker_id)
    with database.read() as connection:
        trail = events.trail(connection)
        next(trail)
        database.purge_deleted(timeout_seconds=0)
        assert [one.speaker_id for one in trail] == list("bcde")


@pytest.mark.parametrize("statement", ["BEGIN IMMEDIATE", "BEGIN; SELECT * FROM events"])
def test_a_held_lock_stalls_no_search_and_no_new_connection(open_client, tmp_path, statement):
    client = open_client()
    enroll(client, "linda", "linda-3")
    path = f"/speakers/{enroll(client, 'john', 'john-3')['id']}"
    database = services_of(client).database
    with (
        ThreadPoolExecutor() as pool,
        closing(sqlite3.connect(tmp_path / "data/voiceid.db", autocommit=True)) as outsider,
        database.exclusive("connect"),
    ):
        outsider.executescript(statement)
        database.engine.dispose()
        deleting = pool.submit(client.delete, path)
        assert pool.submit(named, client, "linda-3").result(20) == "linda"
        assert not deleting.done()
    assert deleting.result().status_code == 204


def start_fault(connect, url):
    with pytest.raises(AppError) as caught:
        connect(url)
    assert caught.value.problem is Problem.CANNOT_START
    assert "\n" not in caught.value.detail
    return caught.value.detail


def test_a_database_from_a_newer_version_is_refused(connect, database_url):
    with connect(database_url).write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    assert "newer version" in start_fault(connect, database_url)


def test_an_unreachable_database_is_named_without_its_password(connect):
    detail = start_fault(connect, f"postgresql://me:hunter2@127.0.0.1:{free_port()}/voices")
    assert "dbname=voices" in detail
    assert "hunter2" not in detail


@pytest.mark.parametrize("url", ["nonsense", "mysql://me@127.0.0.1/x", "sqlite://"])
def test_an_address_of_another_kind_is_refused(connect, url):
    assert "postgresql://USER" in start_fault(connect, url)


def test_a_malformed_address_is_not_quoted(connect):
    assert "hunter2" not in start_fault(connect, "postgresql://me:hunter2@[127.0.0.1/voices")


def test_a_file_that_is_no_database_is_refused(connect, tmp_path):
    (tmp_path / "voiceid.db").write_text("notes " * 500)
    assert "not a database" in start_fault(connect, None)


@pytest.mark.parametrize("made_beforehand", [False, True])
def test_the_data_folder_is_private(tmp_path, made_beforehand):
    folder = tmp_path / "data"
    if made_beforehand:
        folder.mkdir(0o755)
    with Services(Settings(data_dir=folder)):
        modes = {p.name: stat.S_IMODE(p.stat().st_mode) for p in [folder, *folder.iterdir()]}
    assert {"voiceid.db", "voiceid.db-wal"} < modes.keys()
    assert {name: mode & 0o077 for name, mode in modes.items()} == dict.fromkeys(modes, 0)


def test_work_on_one_speaker_never_goes_through_their_whole_collection(service):
    def note(_connection, _cursor, statement, parameters, _context, is_many):
        if not is_many and statement.startswith(("SELECT", "UPDATE", "DELETE")):
            statements[statement] = parameters

    statements, engine = {}, services_of(service).database.engine
    named(service, PHRASE)  # loads the gallery
    event.listen(engine, "before_cursor_execute", note)
    path = f"/speakers/{enroll(service, 'stranger')['id']}"
    send(service, f"{path}/samples", "stranger-1").raise_for_status()
    send(service, f"{path}/verify", PHRASE).raise_for_status()
    named(service, PHRASE, among=["linda", "john"])
    service.patch(path, json={"name": "Cori"}).raise_for_status()
    service.delete(path).raise_for_status()
    service.post("/opt-outs", json={"name": "john"}).raise_for_status()
    with engine.connect() as connection:
        steps = [
            step.detail
            for statement, parameters in list(statements.items())
            for step in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", parameters)
            if " speakers " in f"{step.detail} "
        ]
    assert steps
    assert [step for step in steps if "id=?" not in step and "digest=?" not in step] == []
