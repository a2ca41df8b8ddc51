"""No credentials, too much input, and what the log holds."""

import json
import logging
import re
import resource
import subprocess
import zipfile
from pathlib import Path

import pytest

from channels.server import RedactingFormatter
from channels.web import create_app
from channels.wiring import Channels
from tests.server import RECUERDA, TOKEN
from tests.support import MAIL_SETTINGS, SMS_SETTINGS, as_environment, mail, run, signed_sms

MB = 1 << 20
NO_MODEL = {"RECUERDA_EMBEDDING_MODEL": "off", "OPENBLAS_NUM_THREADS": "1"}


def test_every_route_refuses_a_caller_without_credentials(open_gateway):
    gateway = open_gateway(**SMS_SETTINGS)
    app, open_to_all = create_app(Channels(gateway), [TOKEN]), set()
    assert app.test_client().post("/api/feed", headers={"Authorization": f"Bearer {TOKEN}"}).json["url"]
    for rule in app.url_map.iter_rules():
        path = re.sub(r"<any\((\w+)[^>]*>", r"\1", rule.rule)
        path = re.sub("<[^>]*>", "style.css", path)
        for method in rule.methods:
            for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": "session=x", "X-CSRF-Token": ""}):
                response = app.test_client().open(path, method=method, headers=headers, json={"text": "I like tea"})
                if path == "/calendar.ics":  # it takes a secret of its own
                    assert "VCALENDAR" not in response.text
                elif response.status_code not in (401, 403, 429) and response.location != "/login":
                    open_to_all.add(rule.rule)

    assert open_to_all == {"/login", "/join", "/api/join", "/static/<path:filename>"}
    assert (gateway.facts(), gateway.history(10)) == ([], [])


def nested_mail(depth):
    parts = "".join(f'Content-Type: multipart/mixed; boundary="b{n}"\n\n--b{n}\n' for n in range(depth))
    return bytes(mail("x")).partition(b"Content-Type")[0] + parts.encode()


def test_each_limit_is_refused_by_name_under_a_memory_cap(start_server):
    server = start_server(**as_environment(MAIL_SETTINGS | SMS_SETTINGS), **NO_MODEL)
    in_use = int(re.search(r"VmData:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) << 10
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (in_use + 400 * MB,) * 2)
    head, deep = bytes(mail("x")), b"[" * 500_000 + b"]" * 500_000
    cases = [
        ("/api/facts", json.dumps({"text": "x " * (14 * MB)}), "2,000 characters"),
        ("/api/messages", json.dumps({"text": "x " * (14 * MB)}), "100,000 characters"),
        ("/api/agent/recall", json.dumps({"query": "x " * (14 * MB)}), "2,000 characters"),
        ("/api/facts", b" " * (30 * MB + 1), "30 MB"),
        ("/api/facts", (b" " * MB for _ in range(31)), "30 MB"),
        ("/api/facts", b'{"text": "x", "tags": ' + deep + b"}", "recursion limit"),
        ("/api/facts", b'{"text": "x", "tags": [' + b"0," * (14 * MB) + b"0]}", "1,000,000 values"),
        ("/api/conversations", b'{"id": "c", "messages": [' + b"{}," * 400_000 + b"{}]}", "messages.0"),
        ("/api/mail", head + b"\n" * (25 * MB), "1,000,000 lines"),
        ("/api/mail", b"X: y\n" * 500_000 + head, "512 KB"),
        ("/api/mail", nested_mail(100_000), "5,000 parts"),
        ("/api/mail", nested_mail(3_000), "cannot be read"),
        ("/mcp", b" " * (2 * MB), "too large"),
        ("/mcp", deep, "error"),
        ("/sms", b"a=b&" * (7 * MB), "256 KB"),
        ("/login", b"a=b&" * (7 * MB), "64 KB"),
    ]
    for route, body, named in cases:
        kind = "application/x-www-form-urlencoded" if route in ("/sms", "/login") else "application/json"
        response = server.http.post(route, content=body, headers={"Content-Type": kind})
        assert response.status_code < 500 and named in response.text, (route, named, response.text[:200])

    assert "2,000 characters" in server.http.get("/api/recall", params={"q": "x" * 60_000}).text
    in_chunks = iter([b'{"text": "I drink', b' rooibos"}'])
    assert server.http.post("/api/facts", content=in_chunks).json()["outcome"] == "saved"


def zip_bomb(path, name, method):
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.writestr("manifest.json", '{"version": 1}')
        with archive.open(name, "w") as member:
            for _ in range(25):
                member.write(b" " * MB)


@pytest.mark.parametrize(
    ("command", "name", "make", "said"),
    [
        ("import", "a.zip", lambda path: zip_bomb(path, "conversations.json", zipfile.ZIP_DEFLATED), "200 times"),
        ("restore", "a.zip", lambda path: zip_bomb(path, "memory.db", zipfile.ZIP_DEFLATED), "200 times"),
        ("restore", "a.zip", lambda path: zip_bomb(path, "memory.db", zipfile.ZIP_LZMA), "unusual method"),
        ("import", "a.json", lambda path: path.write_text('[{"mapping": ' + "[" * (20 * MB)), "500 deep"),
        ("import", "a.jsonl", lambda path: path.write_text('{"a":' * MB), "nested too deeply"),
    ],
)
def test_a_hostile_file_is_refused_under_a_memory_cap(home, tmp_path, command, name, make, said):
    make(tmp_path / name)
    done = run(
        home,
        f"--data={500 * MB}",
        RECUERDA,
        command,
        tmp_path / name,
        program="prlimit",
        environment=NO_MODEL,
        timeout=60,
    )

    assert said in done.stdout + done.stderr and "Traceback" not in done.stderr


def test_the_log_holds_no_secret_and_no_message(start_server, home):
    server = start_server(**as_environment(MAIL_SETTINGS | SMS_SETTINGS), **NO_MODEL)
    said = "My cat is Zorblatt, and the key is sk-abcdefghijklmnopqrstuvwxyz"
    for broken in (False, True):
        if broken:
            subprocess.run(["dd", "if=/dev/urandom", f"of={home}/memory.db", "count=64", "conv=notrunc"], check=True)
        server.post("messages", text=said)
        server.get("recall", q=said)
        server.http.post("/api/facts", json={"text": said, "kind": said})
        server.http.post("/sms", **signed_sms(said, f"SM{broken}"))
        server.http.post("/sms", **signed_sms(said, "SM2", token="wrong"))
        server.http.post("/api/mail", content=bytes(mail(said, subject=said)))
        for arguments in ({"text": said, "kind": said}, {"text": said, "space": said}):
            call = {
                "jsonrpc": "2.0",
                "id": 1,
                "method": "tools/call",
                "params": {"name": "save", "arguments": arguments},
            }
            assert server.http.post("/mcp", json=call).json()["result"]["isError"]
    server.stop()

    assert re.findall(f"(?i)zorblatt|abcdefghij|{TOKEN}|test-token", server.log.read_text()) == []


@pytest.mark.parametrize("has_details", [False, True])
def test_an_unexpected_errors_text_is_logged_only_on_request_and_never_a_key(has_details):
    error = KeyError(" ".join(["Zorblatt", "sk-" + "a1" * 20]))
    record = logging.makeLogRecord({"msg": "It failed", "exc_info": (KeyError, error, None)})
    line = RedactingFormatter(has_details=has_details).format(record)

    assert ("KeyError" in line, "Zorblatt" in line, "a1a1" in line) == (True, has_details, False)
