"""Say it once in the browser; SMS and email know it; it survives a restart."""

import shutil
import sqlite3
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.server import Server, eventually
from tests.support import (
    MAIL_SETTINGS,
    SMS_SETTINGS,
    as_environment,
    cloud_settings,
    mail,
    signed_sms,
    texts,
    type_in_chat,
)

ROOT = Path(__file__).parent.parent
EPIPEN, QUESTION = "my son needs his EpiPen packed for trips", "what must I bring for my son when we travel?"


def test_a_language_models_reply_shows_as_it_is_written(start_server, llm, page):
    page.goto(start_server(**as_environment(llm.settings)).link)
    llm.reply = "First <b>and</b> last."
    llm.may_finish.clear()

    expect(type_in_chat(page, "My cat is called Miso")).to_have_text("First")
    llm.may_finish.set()
    expect(page.locator(".assistant p").last).to_have_text('First <b>and</b> last. Saved: "My cat is called Miso".')


def test_three_channels_in_three_layers_out(start_server, cloud, mail_servers, page, home):
    settings = SMS_SETTINGS | MAIL_SETTINGS | mail_servers.settings | cloud_settings(cloud)
    server = start_server(**as_environment(settings))
    page.goto(server.link)

    expect(type_in_chat(page, EPIPEN)).to_contain_text("Saved")
    assert EPIPEN in server.http.post("/sms", **signed_sms(QUESTION, "SM1")).text
    eventually((home / "sync/mail.jsonl").exists)
    mail_servers.deliver(mail(QUESTION))
    assert EPIPEN in eventually(lambda: mail_servers.sent)[0][1].get_content()
    expect(type_in_chat(page, "I have to pack my son's EpiPen for trips")).to_contain_text("already knew")
    expect(type_in_chat(page, "<img src=x onerror=document.body.remove()>")).to_be_visible()
    assert page.locator("main img").count() == 0

    assert EPIPEN in eventually(cloud.texts)[0]
    assert server.stop() == 0
    assert "EpiPen" not in server.log.read_text()
    assert EPIPEN in (home / "memory/MEMORY.md").read_text()
    assert sqlite3.connect(home / "memory.db").execute("SELECT text FROM facts").fetchall() == [(EPIPEN,)]

    restarted = start_server(**as_environment(settings))
    assert texts(restarted.post("messages", text=QUESTION)["used"]) == [EPIPEN]
    assert len(cloud.documents()) == len(mail_servers.sent) == 1


@pytest.mark.usefixtures("models")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_installs_outside_the_checkout_and_does_the_main_job(tmp_path, home, source):
    def run(*command):
        subprocess.run(command, check=True, capture_output=True, cwd=tmp_path)

    copy, place = tmp_path / "copy", tmp_path / "environment"
    for name in ("channels", "gateway", "layers"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    # The libraries are borrowed from this environment, so that nothing is downloaded. Recuerda itself is not.
    venv.create(place)
    next(place.glob("lib/*/site-packages")).joinpath("borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip, offline = [place / "bin/python", "-m", "pip"], ["--no-deps", "--no-index", "--no-build-isolation"]
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", *offline, copy)
        target = next(tmp_path.glob("*.whl"))
    else:
        git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "copy"]):
            run(*git, *arguments)
        target = f"git+{copy.as_uri()}"
    run(*pip, "install", "--ignore-installed", *offline, target)
    shutil.rmtree(copy)
    location = subprocess.check_output(
        [place / "bin/python", "-c", "import gateway; print(gateway)"], cwd="/", text=True
    )
    assert str(place) in location

    server = Server(home, tmp_path / "log", as_environment(SMS_SETTINGS), program=place / "bin/recuerda")
    try:
        server.wait_until_ready()
        for path in (server.link, "/static/chat.js", "/static/style.css"):
            assert server.http.get(path, follow_redirects=True).status_code == 200
        assert texts(server.post("messages", text=EPIPEN)["saved"]) == [EPIPEN]
        assert EPIPEN in server.http.post("/sms", **signed_sms(QUESTION, "SM1")).text
        assert str(place) in (home / "AGENTS.md").read_text()
    finally:
        server.stop()
