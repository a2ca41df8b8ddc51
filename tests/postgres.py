"""A real PostgreSQL server with pgvector, on a free loopback port. It starts once in each worker that needs it."""

import inspect
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from collections import defaultdict
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psycopg

from tests.server import eventually

PASSWORD = "hunter2-of-the-tests"
IS_DEFAULT = os.environ.get("TEST_DATABASE") == "postgres"  # every test's gateway and server then uses it
DEFAULT_URLS = defaultdict(str)  # those of the present test, by home

_OPTIONS = "fsync=off full_page_writes=off synchronous_commit=off unix_socket_directories= listen_addresses=127.0.0.1"


def needs_sqlite(function, seen=()):
    """Whether a test, or a fixture or helper that it names, handles memory.db or starts a process its own way."""
    source, names = inspect.getsource(function), inspect.unwrap(function).__globals__
    named = {name: inspect.unwrap(names[name]) for name in {*re.findall(r"\w+", source)} & names.keys()}
    helpers = [each for name, each in named.items() if name not in seen and inspect.isfunction(each)]
    return bool(
        re.search(r"home\.database|memory\.db|sqlite3|run_sql|RLIMIT_FSIZE|CliRunner|Popen|rmtree\(home\)", source)
    ) or any(needs_sqlite(each, {*seen, *named}) for each in helpers if each.__module__.startswith("tests."))


def programs():
    """The folder of a server that has pgvector: TEST_POSTGRES, one on the PATH, or one that .ci/run installed."""
    folders = [os.environ.get("TEST_POSTGRES"), *os.get_exec_path(), "/opt/pgvector/bin"]
    for folder in [*map(Path, filter(None, folders)), *Path("/usr/lib/postgresql").glob("*/bin")]:
        if (folder / "initdb").exists():
            prefix = (folder / "initdb").resolve().parents[1]
            shared = (prefix / "share", prefix / "share/postgresql", Path("/usr/share/postgresql", prefix.name))
            if any((each / "extension/vector.control").exists() for each in shared):
                return folder
    raise AssertionError("These tests need PostgreSQL with pgvector. Run .ci/run, or set TEST_POSTGRES to its bin/.")


class Postgres:
    def __init__(self):
        self._programs, self._names = programs(), count()
        self.folder = Path(tempfile.mkdtemp(prefix="recuerda-postgres-"))  # another user cannot enter pytest's own
        self._as_user = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}  # it refuses to run as root
        (self.folder / "password").write_text(PASSWORD)
        for path in (self.folder, self.folder / "password") if self._as_user else ():
            shutil.chown(path, "nobody")
        # Not the C locale, so that a comparison that depends on the collation would show.
        options = ["-U", "admin", "-A", "password", f"--pwfile={self.folder / 'password'}", "-E", "UTF8", "--no-sync"]
        options += ["--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
        command = [self._programs / "initdb", *options, self.folder / "data"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._as_user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.start()

    def url(self, name="postgres", user="admin", password=PASSWORD):
        return f"postgresql://{user}:{password}@127.0.0.1:{self.port}/{name}"

    def run(self, statement, url=None):
        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return None if cursor.description is None else cursor.fetchall()

    def new_database(self, options=""):
        self.run(f"CREATE DATABASE test_{(number := next(self._names))} {options}")
        return self.url(f"test_{number}")

    def drop_database(self, url):
        self.run(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def start(self):
        options = [f"--{each}" for each in (*_OPTIONS.split(), f"port={self.port}")]
        with (self.folder / "log").open("a") as log:
            command = [self._programs / "postgres", "-D", self.folder / "data", *options]
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self._as_user)
        eventually(self._answers)

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait(30)

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        """It keeps its connections open, and answers nothing."""
        clients = self.run("SELECT pid FROM pg_stat_activity WHERE application_name = 'recuerda'")
        pids = [self._process.pid, *(pid for (pid,) in clients)]
        _signal(pids, signal.SIGSTOP)
        try:
            yield
        finally:
            _signal(pids, signal.SIGCONT)

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def _answers(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        with suppress(psycopg.OperationalError):
            return self.run("SELECT 1")


def _signal(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
