"""Opens the configured database and brings its schema up to date."""

from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection, column, exc, inspect, make_url, select, table

from app.errors import AppError, Problem
from app.settings import Settings
from app.storage.database import Database
from app.storage.postgresql import PostgresDatabase
from app.storage.sqlite import SqliteDatabase

MIGRATIONS = Path(__file__).resolve().parents[2] / "migrations"


def open_database(settings: Settings) -> Database:
    database = _configured(settings)
    try:
        with database.read() as connection:
            outdated = _is_outdated(connection)
        if outdated:  # only then does a start wait for the writer
            with database.write() as connection:
                _migrate(connection)
    except (AppError, exc.DatabaseError) as error:
        database.close()
        cause = error.__cause__ or error
        reason = str(getattr(cause, "orig", cause)).partition("\n")[0]
        place = database.engine.url.set(query={}).render_as_string(hide_password=True)
        raise AppError(Problem.CANNOT_START, f"Cannot use the database {place}: {reason}") from None
    # A crash may have come between a delete and its scrub. If this one fails, the next will do.
    with suppress(AppError):
        database.purge_deleted(patience_seconds=1)
    return database


def _configured(settings: Settings) -> Database:
    if settings.database_url is None:
        return SqliteDatabase(settings.data_dir / "voiceid.db")
    try:
        url = make_url(settings.database_url.get_secret_value())
    except exc.ArgumentError, ValueError:
        url = None
    if url and url.get_backend_name() in {"postgresql", "postgres"}:
        return PostgresDatabase(url)
    if url and url.get_backend_name() == "sqlite" and url.database not in {None, "", ":memory:"}:
        return SqliteDatabase(Path(str(url.database)))
    raise AppError(
        Problem.CANNOT_START,
        "VOICEID_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/NAME.",
    )


def _is_outdated(connection: Connection) -> bool:
    known = sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/*.py"))
    current = None
    if inspect(connection).has_table("alembic_version"):
        current = connection.scalar(select(table("alembic_version", column("version_num"))))
    if current is not None and current not in known:
        raise AppError(
            Problem.CANNOT_START,
            f"it is from a newer version of voiceid (schema {current}). Upgrade voiceid.",
        )
    return current != known[-1]


def _migrate(connection: Connection) -> None:
    # Alembic is slow to import, and most starts do not need it.
    from alembic import command, config

    options = config.Config(attributes={"connection": connection})
    options.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(options, "head")
