import os
import shutil
import time
from collections import defaultdict
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
import time_machine
from hypothesis import settings as hypothesis_settings
from playwright.sync_api import expect, sync_playwright

from gateway.app.gateway import Gateway
from gateway.base.settings import EMBEDDING_MODEL, RERANKING_MODELS, validated
from gateway.models.loader import Models
from gateway.nlp.comparing import relations
from layers.sqlite import database
from layers.supermemory import layer as cloud_layer
from tests.household import Family
from tests.internals import internals
from tests.postgres import IS_DEFAULT, Postgres, needs_sqlite
from tests.readers import READER, Readings
from tests.server import Server, drop_settings_from_the_environment
from tests.standins.language_models import LanguageModelServer
from tests.standins.mail_servers import MailServers
from tests.standins.oauth import TokenServer
from tests.standins.supermemory import Supermemory
from tests.standins.twilio import Twilio
from tests.support import cloud_settings

hypothesis_settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
hypothesis_settings.register_profile("long", hypothesis_settings.get_profile("quick"), max_examples=2_000)
hypothesis_settings.load_profile("quick")

drop_settings_from_the_environment()
os.environ["CLAUDE_CONFIG_DIR"] = os.devnull
RERANKERS = RERANKING_MODELS[-1:]


@pytest.fixture(scope="session", autouse=True)
def same_models():
    """Every gateway and server of a run uses the same models, and none of them tries to download a better one."""
    os.environ.update(RECUERDA_ENTAILMENT_MODEL=READER, RECUERDA_RERANKING_MODEL=RERANKERS[0])


def pytest_collection_modifyitems(items):
    """`make quick` leaves out the slow tests, which include all that need a model, a browser or a server."""
    for item in items:
        if {"models", "browser", "mail_servers", "postgres"} & {*item.fixturenames}:
            item.add_marker("slow")


@pytest.fixture(scope="session")
def models():
    models = Models(EMBEDDING_MODEL, [READER], RERANKERS)
    models.wait()
    assert models.state == "ready", models.problem
    assert models.reranker(wait=True)
    return models


@pytest.fixture
def readings(models, monkeypatch):
    readings = Readings(models.loaded.reader.read, relations.chances)
    monkeypatch.setattr(relations, "chances", readings.chances)
    monkeypatch.setattr(models.loaded.reader, "read", readings.read)
    return readings


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture(scope="session")
def postgres():
    yield (server := Postgres())
    server.close()


@pytest.fixture
def postgres_urls(postgres):
    """Maps a home to the URL of a database of its own, which is made on first use."""
    yield (urls := defaultdict(postgres.new_database))
    for url in urls.values():
        postgres.drop_database(url)


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def database_url(request, home):
    """Runs a test on both databases."""
    return request.getfixturevalue("postgres_urls")[home] if request.param == "postgres" else ""


@pytest.fixture
def default_urls(request, home, monkeypatch):
    """Like `postgres_urls` with TEST_DATABASE=postgres, and otherwise gives every home SQLite."""
    if not IS_DEFAULT or {"postgres_urls", "database_url"} & {*request.fixturenames} or needs_sqlite(request.function):
        return defaultdict(str)
    urls = request.getfixturevalue("postgres_urls")
    monkeypatch.setenv("RECUERDA_DATABASE_URL", urls[home])
    monkeypatch.setattr("tests.postgres.DEFAULT_URLS", urls)
    return urls


@pytest.fixture
def open_gateway(home, models, default_urls, monkeypatch):
    """Opens a gateway on the test's home, with no background jobs: the test decides when things catch up."""
    monkeypatch.setattr(database, "REOPEN_SECONDS", 0.3)
    monkeypatch.setattr(database, "BUSY_MS", 100)
    monkeypatch.setattr(cloud_layer, "CACHE_SECONDS", 0)
    opened = []

    def open_gateway(models=models, **settings):
        # A generous deadline: a busy test machine must not look like a slow layer.
        settings = {"home": home, "recall_deadline_ms": 10_000} | settings
        settings = {"entailment_model": READER, "reranking_model": RERANKERS} | settings
        settings = {"database_url": default_urls[settings["home"]]} | settings
        opened.append(Gateway(validated(settings), models if "embedding_model" not in settings else None))
        return opened[-1]

    yield open_gateway
    for gateway in opened:
        for remote in internals(gateway).remotes.values():
            remote.close()  # so that closing does not wait for a last send
        gateway.close()


@pytest.fixture
def gateway(open_gateway):
    return open_gateway()


@pytest.fixture
def family(gateway):
    return Family(gateway)


@pytest.fixture
def cloud():
    with Supermemory() as cloud:
        yield cloud


@pytest.fixture
def connected(open_gateway, cloud):
    return open_gateway(**cloud_settings(cloud))


@pytest.fixture
def later(monkeypatch):
    """Moves the clock that backoffs and breakers read."""
    real, skipped = time.monotonic, [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: real() + skipped[0])

    def later(seconds):
        skipped[0] += seconds

    return later


@pytest.fixture
def start_server(home, models, default_urls, tmp_path):
    servers = []

    def start_server(**environment):
        servers.append(Server(home, tmp_path / f"server-{len(servers)}.log", environment))
        servers[-1].wait_until_ready()
        return servers[-1]

    yield start_server
    for server in servers:
        server.stop()


@pytest.fixture
def mail_servers(monkeypatch):
    with MailServers() as servers:
        monkeypatch.setenv("SSL_CERT_FILE", str(servers.authority_file))
        yield servers


@pytest.fixture
def twilio():
    with Twilio() as twilio:
        yield twilio


@pytest.fixture
def token_server():
    with TokenServer() as server:
        yield server


@pytest.fixture
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "These tests need Chromium: apt-get install chromium"
    with sync_playwright() as playwright:
        # No name resolves, so the browser can reach nothing but the test's own server.
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=program, args=arguments)


@pytest.fixture
def page(browser):
    return browser.new_page(locale="en-GB")


@pytest.fixture
def llm(request):
    with LanguageModelServer(getattr(request, "param", "openai")) as server:
        yield server


@pytest.fixture
def clock():
    """Sets the wall clock, which then runs on."""
    with time_machine.travel(
        datetime(2026, 3, 14, 18, 30, tzinfo=ZoneInfo("America/Los_Angeles")).timestamp()
    ) as traveller:
        yield lambda moment: traveller.move_to(datetime.fromisoformat(moment).timestamp())
