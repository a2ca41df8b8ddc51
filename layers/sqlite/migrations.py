"""The schema, as steps run in order. Add a step at the end; never change one that has been released."""

import sqlite3
from collections.abc import Sequence

from layers.contract import LayerError

MIGRATIONS: Sequence[Sequence[str]] = [
    [
        """CREATE TABLE facts (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            text TEXT NOT NULL,
            kind TEXT NOT NULL,
            tags TEXT NOT NULL,
            space TEXT NOT NULL,
            person TEXT NOT NULL,
            said_at TEXT NOT NULL,
            origin TEXT NOT NULL,
            pinned INTEGER NOT NULL,
            private INTEGER NOT NULL,
            held INTEGER NOT NULL,
            unchecked INTEGER NOT NULL,
            retired TEXT,
            successor TEXT
        )""",
        "CREATE INDEX facts_by_space ON facts (space, retired)",
        "CREATE INDEX facts_by_successor ON facts (successor) WHERE successor IS NOT NULL",
        "CREATE INDEX facts_unchecked ON facts (number) WHERE unchecked",
        "CREATE INDEX facts_private ON facts (number) WHERE private",
        "CREATE VIRTUAL TABLE fact_terms USING fts5 (english, spanish, tokenize = 'ascii')",
        """CREATE TABLE sources (
            fact_id TEXT NOT NULL REFERENCES facts (id) ON DELETE CASCADE,
            channel TEXT NOT NULL,
            wording TEXT NOT NULL,
            said_at TEXT NOT NULL,
            message_id TEXT NOT NULL,
            UNIQUE (fact_id, channel, wording, said_at, message_id)
        )""",
        "CREATE INDEX sources_by_message ON sources (message_id)",
        """CREATE TABLE fact_vectors (
            number INTEGER PRIMARY KEY AUTOINCREMENT,
            fact_id TEXT NOT NULL UNIQUE REFERENCES facts (id) ON DELETE CASCADE,
            model TEXT NOT NULL,
            vector BLOB NOT NULL
        )""",
        """CREATE TABLE messages (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            channel TEXT NOT NULL,
            thread TEXT NOT NULL,
            space TEXT,
            speaker TEXT NOT NULL,
            subject TEXT NOT NULL,
            text TEXT NOT NULL,
            at TEXT NOT NULL,
            answered INTEGER NOT NULL,
            details TEXT NOT NULL
        )""",
        "CREATE INDEX messages_by_thread ON messages (channel, thread, number)",
        "CREATE INDEX messages_by_time ON messages (channel, at)",
        "CREATE INDEX messages_unanswered ON messages (number) WHERE NOT answered",
        "CREATE VIRTUAL TABLE message_terms USING fts5 (english, spanish, tokenize = 'ascii')",
        """CREATE TABLE outbox (
            number INTEGER PRIMARY KEY AUTOINCREMENT,
            destination TEXT NOT NULL,
            item_id TEXT NOT NULL
        )""",
    ],
    [
        "ALTER TABLE facts ADD COLUMN expires_at TEXT",
        "ALTER TABLE facts ADD COLUMN doubts TEXT",
        "CREATE INDEX facts_expiring ON facts (expires_at) WHERE expires_at IS NOT NULL AND retired IS NULL",
        "CREATE TABLE reminders (id TEXT PRIMARY KEY, due TEXT, details TEXT NOT NULL)",
    ],
    [
        "ALTER TABLE messages ADD COLUMN source_id TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE messages ADD COLUMN arrived INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE messages ADD COLUMN words INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE messages ADD COLUMN traits INTEGER NOT NULL DEFAULT 0",
        "UPDATE messages SET words = length(text) / 6, arrived = number",
        "CREATE INDEX messages_by_arrival ON messages (arrived) WHERE source_id = ''",
        "DROP INDEX messages_by_thread",
        "CREATE INDEX messages_by_thread ON messages (channel, thread, arrived)",
        "CREATE INDEX messages_in_order ON messages (channel, thread, at)",
        """CREATE TABLE editions (
            number INTEGER PRIMARY KEY AUTOINCREMENT,
            model TEXT NOT NULL,
            chunking INTEGER NOT NULL,
            is_live INTEGER NOT NULL
        )""",
        """CREATE TABLE message_vectors (
            number INTEGER PRIMARY KEY AUTOINCREMENT,
            edition INTEGER NOT NULL REFERENCES editions (number) ON DELETE CASCADE,
            message INTEGER NOT NULL,
            vectors BLOB,
            UNIQUE (edition, message)
        )""",
        "CREATE INDEX unembedded ON message_vectors (edition, message) WHERE vectors IS NULL",
        """CREATE TABLE conversation_files (
            channel TEXT NOT NULL,
            thread TEXT NOT NULL,
            path BLOB NOT NULL,
            PRIMARY KEY (channel, thread, path)
        )""",
        "CREATE TABLE marks (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    ],
    [
        "CREATE INDEX facts_by_kind ON facts (kind, retired)",
        "CREATE INDEX reports_by_space ON messages (space, at) WHERE speaker = 'assistant' AND source_id != ''",
        """CREATE TABLE links (
            source TEXT NOT NULL REFERENCES facts (id) ON DELETE CASCADE,
            relation TEXT NOT NULL,
            target TEXT NOT NULL REFERENCES facts (id) ON DELETE CASCADE,
            agent TEXT NOT NULL,
            at TEXT NOT NULL,
            PRIMARY KEY (source, relation, target)
        )""",
        "CREATE INDEX links_by_target ON links (target)",
        """CREATE TABLE activations (
            rule TEXT NOT NULL REFERENCES facts (id) ON DELETE CASCADE,
            event TEXT NOT NULL,
            session TEXT NOT NULL,
            at TEXT NOT NULL,
            is_spent INTEGER NOT NULL,
            PRIMARY KEY (rule, event)
        )""",
        """CREATE TABLE proposals (
            fact_id TEXT PRIMARY KEY REFERENCES facts (id) ON DELETE CASCADE,
            agent TEXT NOT NULL,
            reason TEXT NOT NULL
        )""",
        """CREATE TABLE shown (
            session TEXT NOT NULL,
            fact_id TEXT NOT NULL,
            at TEXT NOT NULL,
            PRIMARY KEY (session, fact_id)
        )""",
        """CREATE TABLE topics (
            id TEXT PRIMARY KEY,
            session TEXT NOT NULL,
            is_open INTEGER NOT NULL,
            at TEXT NOT NULL,
            details TEXT NOT NULL
        )""",
    ],
    ["CREATE TABLE fact_changes (number INTEGER PRIMARY KEY AUTOINCREMENT, fact_id TEXT NOT NULL UNIQUE)"],
    [
        "ALTER TABLE facts ADD COLUMN starts_at TEXT",
        "CREATE INDEX facts_starting ON facts (starts_at) WHERE starts_at IS NOT NULL AND retired IS NULL",
    ],
    [
        "CREATE TABLE agent_sessions (id TEXT PRIMARY KEY, agent TEXT NOT NULL, space TEXT NOT NULL, active_at TEXT)",
        """CREATE TABLE session_facts (
            number INTEGER PRIMARY KEY AUTOINCREMENT,
            session TEXT NOT NULL,
            fact_id TEXT NOT NULL,
            role TEXT NOT NULL,
            after_message INTEGER NOT NULL DEFAULT 0,
            UNIQUE (session, role, fact_id)
        )""",
        "CREATE INDEX session_facts_by_fact ON session_facts (fact_id)",
        "CREATE INDEX session_facts_unchecked ON session_facts (number) WHERE role = 'unchecked'",
        """INSERT OR IGNORE INTO session_facts (session, fact_id, role)
            SELECT space || ' ' || thread, fact_id, 'told' FROM shown
            JOIN (SELECT DISTINCT space, thread FROM messages WHERE source_id != '')
            ON thread = substr(session, 1, instr(session || ' ', ' ') - 1)""",
        """INSERT OR IGNORE INTO session_facts (session, fact_id, role)
            SELECT space || ' ' || thread, fact_id, 'unchecked' FROM sources JOIN messages ON id = message_id
            WHERE speaker = 'assistant' AND source_id != ''""",
    ],
    [
        """CREATE TABLE fact_readings (
            number INTEGER PRIMARY KEY,
            fact_id TEXT NOT NULL UNIQUE REFERENCES facts (id) ON DELETE CASCADE,
            tagger TEXT NOT NULL,
            reading TEXT NOT NULL,
            is_filed INTEGER NOT NULL
        )""",
        """CREATE TRIGGER drop_outdated_reading AFTER UPDATE OF text ON facts WHEN old.text != new.text
            BEGIN DELETE FROM fact_readings WHERE fact_id = old.id; END""",
    ],
]


def migrate(connection: sqlite3.Connection, migrations: Sequence[Sequence[str]] = MIGRATIONS) -> None:
    """Runs the pending steps. Each commits with its version number, so a failure leaves the old schema usable."""
    while (version := _version(connection)) < len(migrations):
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            if _version(connection) == version:  # another process may have got here first
                for statement in migrations[version]:
                    connection.execute(statement)
                connection.execute(f"PRAGMA user_version = {version + 1}")
    if version > len(migrations):
        raise LayerError(f"memory.db was written by a newer Recuerda (schema {version}). Upgrade Recuerda to open it.")


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
