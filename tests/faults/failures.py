"""What goes wrong. Each lasts for as long as its context."""

import resource
import shutil
import sqlite3
import time
from contextlib import closing, contextmanager, suppress

from tests.server import eventually

PAGE, SMALL_DISK = 4096, 500 << 20


@contextmanager
def kill(rig, chance):
    rig.server.process.kill()
    rig.server.process.wait()
    yield


@contextmanager
def full_disk(rig, chance):
    """On a large disk, a limit on the size of the server's files makes its writes fail in the same places."""
    if shutil.disk_usage(rig.home).total < SMALL_DISK:
        with (ballast := rig.home.parent / "ballast").open("wb", buffering=0) as file:
            with suppress(OSError):
                while file.write(bytes(1 << 20)):
                    pass
            file.truncate(max(file.tell() - chance.choice([0, 0, 2, 20]) * PAGE, 0))
        yield
        ballast.unlink()
    else:
        _limit_files(rig, chance.choice([0, 500, 4 * PAGE]))
        yield
        _limit_files(rig, resource.RLIM_INFINITY)


@contextmanager
def locked_database(rig, chance):
    with closing(sqlite3.connect(rig.home / "memory.db", timeout=30, isolation_level=None)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield
        time.sleep(chance.uniform(0, 1.5))


@contextmanager
def damaged_database(rig, chance):
    path, how = rig.home / "memory.db", chance.choice(["pages", "header", "cut", "emptied", "deleted"])
    with path.open("r+b") as file:
        pages = path.stat().st_size // PAGE
        for page in {"pages": chance.sample(range(pages), pages // 3), "header": [0]}.get(how, []):
            file.seek(page * PAGE)
            file.write(chance.randbytes(PAGE))
        if how in ("cut", "emptied"):
            file.truncate(chance.randrange(pages * PAGE) if how == "cut" else 0)
    if how == "deleted":
        path.unlink()
    yield
    rig.start()
    # Damage that no query has run into is found by the daily check, which the doctor also makes.
    eventually(lambda: {"name": "sqlite", "state": "ok"}.items() <= rig.server.post("doctor")["checks"][2].items(), 120)


@contextmanager
def truncated_markdown(rig, chance):
    with rig.editing:
        rig.server.post("messages", text="Thanks")  # it reads the edits, which could not else outlive their file
        path = chance.choice(rig.markdown_files())
        with path.open("r+b") as file:
            file.truncate(chance.choice([0, chance.randrange(path.stat().st_size + 1)]))
        yield


@contextmanager
def failing_cloud(rig, chance):
    rig.cloud.fail(chance.choice(["hang", "hang_after", "down", "garbage", 429, 500]))
    yield
    rig.cloud.recover()


def _limit_files(rig, size):
    with suppress(ProcessLookupError):
        resource.prlimit(rig.server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


FAILURES = (kill, full_disk, locked_database, damaged_database, truncated_markdown, failing_cloud)
