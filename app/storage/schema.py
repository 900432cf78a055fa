"""Opens the configured database and brings its schema up to date."""

from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection, column, exc, inspect, make_url, select, table

from app.errors import AppError, Problem
from app.settings import Settings
from app.storage.database import Database
from app.storage.rekeying import unlock
from app.storage.sqlite import SqliteDatabase

MIGRATIONS = Path(__file__).resolve().parents[2] / "migrations"
NO_DATA = "nobody was ever enrolled there. Check VOICEID_DATA_DIR and VOICEID_DATABASE_URL."


def open_database(settings: Settings, *, create: bool = True, locked: bool = False) -> Database:
    """Without `create`, a mistyped location is refused, and does not pass for an empty database.

    A database that is left `locked` is good only for changing its encryption key.
    """
    database = _configured(settings, create)
    try:
        with database.read() as connection:
            outdated = _is_outdated(connection, create)
        if outdated:  # only then does a start wait for the writer
            with database.write() as connection:
                _migrate(connection)
        if not locked:
            key = settings.encryption_key
            unlock(database, key.get_secret_value() if key else None)
    except (AppError, exc.DatabaseError) as error:
        database.close()
        cause = error.__cause__ or error
        reason = str(getattr(cause, "orig", cause)).partition("\n")[0]
        raise _cannot_use(database.location, reason) from None
    # A crash may have come between a delete and its purge. If this one fails, the next will do.
    with suppress(AppError):
        database.purge_deleted(timeout_seconds=0)
    return database


def _configured(settings: Settings, create: bool) -> Database:
    url = settings.database_url.get_secret_value() if settings.database_url else None
    if path := _sqlite_path(url) if url else settings.data_dir / "voiceid.db":
        if not (create or path.exists()):
            raise _cannot_use(path, NO_DATA)
        return SqliteDatabase(path)
    try:
        from app.storage.postgresql import PostgresDatabase
    except ImportError:
        raise AppError(
            Problem.CANNOT_START,
            "PostgreSQL needs its driver. Install libpq and run `pip install psycopg`, "
            "or unset VOICEID_DATABASE_URL to use SQLite.",
        ) from None
    return PostgresDatabase(str(url))


def _sqlite_path(url: str) -> Path | None:
    with suppress(exc.ArgumentError, ValueError):
        parsed = make_url(url)
        if parsed.get_backend_name() == "sqlite" and parsed.database not in {None, "", ":memory:"}:
            return Path(str(parsed.database))
    return None


def _cannot_use(location: Path | str, reason: str) -> AppError:
    return AppError(Problem.CANNOT_START, f"Cannot use the database {location}: {reason}")


def _is_outdated(connection: Connection, create: bool) -> bool:
    if not inspect(connection).has_table("alembic_version"):
        if not create:
            raise AppError(Problem.CANNOT_START, NO_DATA)
        return True
    known = sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/*.py"))
    current = connection.scalar(select(table("alembic_version", column("version_num"))))
    if current not in known:
        raise AppError(
            Problem.CANNOT_START,
            f"it is from a newer version of voiceid (schema {current}). Upgrade voiceid.",
        )
    return bool(current != known[-1])


def _migrate(connection: Connection) -> None:
    # Alembic is slow to import, and most starts do not need it.
    from alembic import command, config

    options = config.Config(attributes={"connection": connection})
    options.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(options, "head")
