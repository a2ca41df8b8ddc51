import json
import re
import subprocess

import pytest

from gateway.base.errors import SettingsError
from gateway.base.settings import load_settings
from tests.support import MAIL_SETTINGS, as_environment, cloud_settings, mail, run, run_json, texts


@pytest.mark.usefixtures("models")
def test_commands_work_alone(home, cloud):
    connected = {"environment": as_environment(cloud_settings(cloud))}
    saved = run_json(home, "save", "My cat is called Miso", "--tag", "pets", **connected)
    assert len(cloud.documents()) == 1

    assert "duplicate" in run(home, "save", "my cat's name is Miso").stdout
    assert "Miso" in run(home, "chat", input="¿cómo se llama mi gato?\n").stdout
    assert run(home, "forget", saved["fact"]["id"], **connected).stdout == "Forgotten: My cat is called Miso\n"
    assert (run_json(home, "list")["facts"], cloud.documents()) == ([], [])
    cloud.fail(401)
    assert "SUPERMEMORY_API_KEY" in run(home, "status", **connected).stdout
    assert home.stat().st_mode & 0o777 == 0o700


def test_recall_with_no_server_imports_no_other_channel_and_no_chat(home):
    done = run(home, "recall", "tea", environment={"RECUERDA_EMBEDDING_MODEL": "off", "PYTHONPROFILEIMPORTTIME": "1"})

    imported = set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))
    unneeded = {"channels.wiring", "channels.imports", "gateway.chat.responder", "gateway.nlp.imports", "flask.testing"}
    assert (done.stdout, "gateway.search.recall" in imported) == ("Nothing found.\n", True)
    assert imported & unneeded == set()


def test_commands_use_the_running_server(home, start_server):
    server = start_server(**as_environment(MAIL_SETTINGS))  # the commands' own environment has no mail settings

    taken = json.loads(run(home, "mail", input=str(mail("I drink rooibos"))).stdout)
    refused = run(home, "forget", "my boat")

    assert (taken["accepted"], texts(taken["saved"]), "rooibos" in taken["reply"]) == (True, ["I drink rooibos"], True)
    assert run_json(home, "recall", "what do I drink") == server.get("recall", q="what do I drink")
    assert run_json(home, "status")["server"] == server.url
    assert "I drink rooibos" in run(home, "context").stdout
    assert (refused.returncode, "nothing was forgotten" in refused.stderr) == (1, True)
    assert "already running" in run(home, "serve", "--port", "0", timeout=60).stderr

    commands = re.findall(r"```sh\n(.+)\n```", (home / "AGENTS.md").read_text())
    outputs = [subprocess.check_output(each, shell=True, cwd="/", env={}, text=True) for each in commands]
    assert ("rooibos" in outputs[0], "Saved" in outputs[2]) == (True, True)

    server.process.kill()
    server.process.wait()
    assert len(run_json(home, "list")["facts"]) == 2


def test_the_environment_wins_over_the_file(tmp_path):
    (tmp_path / "config.toml").write_text(
        '\ufeffRECUERDA_TOKEN = "file"\r\ntimezone = "Asia/Tokyo"\r\nowner_phone = "+1555, +1556"'
    )

    settings = load_settings(tmp_path, {"RECUERDA_TOKEN": "environment"})

    assert (settings.token, settings.timezone, settings.owner_phone) == (
        "environment",
        "Asia/Tokyo",
        ("+1555", "+1556"),
    )


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ('timezon = "UTC"', "Did you mean timezone"),
        ('timezone = "Mars"', "RECUERDA_TIMEZONE"),
        ('public_url = "example.com"', "https://"),
        ("token = oops", "line 1"),
    ],
)
def test_a_bad_setting_names_itself(tmp_path, line, advice):
    (tmp_path / "config.toml").write_text(f"{line}\n")

    with pytest.raises(SettingsError, match=advice):
        load_settings(tmp_path, {})


def test_a_member_joins_from_a_laptop_and_is_given_an_export_after_removal(home, start_server, tmp_path):
    server, laptop = start_server(), tmp_path / "laptop"
    invited = run_json(home, "members", "invite", "Ana", "María", "--email", "ana@example.com")
    assert "has a memory of its own" in run(home, "join", server.url, "--token", "rcm_0").stderr

    joined = run(laptop, "join", invited["link"]).stdout
    assert ("You are Ana María" in joined, "listed as yours: ana@example.com." in joined) == (True, True)
    assert "already been used" in run(tmp_path / "other", "join", invited["link"]).stderr
    assert (laptop / "gateway.json").stat().st_mode & 0o777 == 0o600
    shared = run(laptop, "spaces", "share", "Flat", "--reader", "owner", input="")
    assert shared.stdout == "flat  writers: Ana María; readers: Owner\n"
    assert "Owner can see it." in run(laptop, "save", "The boiler is serviced by Calor", "--space", "flat").stdout
    run(laptop, "save", "I drink rooibos")
    listed = run(home, "list").stdout
    assert ("by Ana María" in listed, "rooibos" in listed) == (True, False)
    assert run_json(laptop, "export", str(tmp_path / "ana.jsonl"))["facts"] == 2
    assert "works only on that machine" in run(laptop, "backup").stderr
    assert [path.name for path in laptop.iterdir()] == ["gateway.json"]

    run(home, "members", "remove", "ana maria", input="")
    assert "no longer takes your token" in run(laptop, "list").stderr
    theirs = re.search(r"RECUERDA_HOME=(\S+)", run(home, "members").stdout)[1]
    assert "I drink rooibos" in run(theirs, "export").stdout
