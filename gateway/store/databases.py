"""Chooses a home's database: memory.db, or a schema in the PostgreSQL database that the settings name."""

from gateway.base.errors import SettingsError, missing_extra
from gateway.base.home import Home
from layers.sql import Database
from layers.sqlite import SqliteDatabase
from layers.sqlite.database import MOVED_FILE, MOVED_PROBLEM


def open_database(home: Home, url: str) -> Database:
    """With a URL, a home that still has a memory.db is moved to PostgreSQL first."""
    if not url:
        if (marker := home.root / MOVED_FILE).exists():
            raise SettingsError(
                f"{MOVED_PROBLEM} To go back to SQLite instead, stop every server and delete {marker}: "
                "memory.db is then rebuilt from the backups and the Markdown."
            )
        return SqliteDatabase(home.database)
    try:
        from gateway.store.postgres import PostgresHome
    except ImportError:
        raise SettingsError(f"RECUERDA_DATABASE_URL is set. {missing_extra('postgres', 'psycopg[binary]')}") from None
    return PostgresHome(home, url)


def drop_database(home: Home, url: str) -> None:
    """Deletes what a closed home keeps outside its folder. Raises StorageError while PostgreSQL is down."""
    if url:
        from gateway.store import postgres

        postgres.drop(home, url)
