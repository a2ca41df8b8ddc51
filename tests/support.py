import json
import os
import subprocess
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from playwright.sync_api import expect
from twilio.request_validator import RequestValidator

from channels.web import create_app
from channels.wiring import Channels
from gateway.base.message import Message
from gateway.base.settings import environment_name
from tests import postgres
from tests.internals import internals
from tests.server import RECUERDA, TOKEN

PHONE, TWILIO_TOKEN, PUBLIC_URL = "+15550000001", "test-token", "https://gw.example.com"
OWNER, ASSISTANT, AUTHSERV = "owner@example.com", "assistant@example.net", "mx.example.net"
SMS_SETTINGS = {"owner_phone": PHONE, "twilio_auth_token": TWILIO_TOKEN, "public_url": PUBLIC_URL}
MAIL_SETTINGS = {"owner_email": OWNER, "mail_authserv": AUTHSERV, "mail_address": ASSISTANT}


class ManualJobs(list):
    """Stands in for the scheduler. `run` runs each job once, and one that would keep listening looks only once."""

    stopping = True

    def every(self, seconds, work, at_once=True):
        self.append(work)

    def run(self):
        for work in self:
            work()


def started(gateway):
    """Its channels, started but with no job running: the test calls `jobs.run()` on them."""
    channels = Channels(gateway)
    channels.jobs = ManualJobs()
    channels.start(channels.jobs)
    return channels


def problems_of(gateway, name):
    return next([*part.problems] for part in gateway.health().parts if part.name == name)


def client_of(channels):
    client = create_app(channels, [TOKEN]).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {TOKEN}"
    return client


def cloud_settings(cloud):
    return {"supermemory_api_key": cloud.key, "supermemory_base_url": cloud.url, "supermemory_mcp_url": cloud.mcp_url}


def as_environment(settings):
    return {environment_name(name): str(value) for name, value in settings.items()}


def texts(items):
    return [item["text"] if isinstance(item, dict) else item.text for item in items]


def say(gateway, text, channel="web", **fields):
    return gateway.receive(Message(channel, text, **fields))


def memory_file(gateway, name="MEMORY.md"):
    return gateway.home.memory / name


def edit(path, old, new=""):
    content = path.read_bytes().decode()
    assert old in content
    path.write_bytes(content.replace(old, new).encode())


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def remove_lines(path, *containing):
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if not any(text in line for text in containing)))


def files_holding(home, text):
    """Read by another process: closing a database file here would drop this process's SQLite locks."""
    return subprocess.run(["grep", "-rlia", "--", text, home], capture_output=True, text=True).stdout.split()


def signed_sms(body, sid, sender=PHONE, url=f"{PUBLIC_URL}/sms", token=TWILIO_TOKEN, **more):
    form = {"Body": body, "From": sender, "To": "+15550000002", "MessageSid": sid, "NumMedia": "0"} | more
    return {"data": form, "headers": {"X-Twilio-Signature": RequestValidator(token).compute_signature(url, form)}}


def mail(body, subject="Note", results=f"{AUTHSERV}; dmarc=pass header.from=example.com", subtype="plain", **headers):
    message = EmailMessage()
    usual = {"From": f"Owner <{OWNER}>", "To": ASSISTANT, "Subject": subject, "Date": formatdate()}
    usual["Message-ID"] = make_msgid(domain="example.com")
    for value in [results] if isinstance(results, str) else results:
        message["Authentication-Results"] = value
    for name, value in (usual | {name.replace("_", "-"): value for name, value in headers.items()}).items():
        message[name] = value
    message.set_content(body, subtype=subtype)
    return message


def run(home, *arguments, program=RECUERDA, environment=(), **options):
    usual = {"RECUERDA_HOME": str(home), "RECUERDA_DATABASE_URL": postgres.DEFAULT_URLS[home]}
    environment = os.environ | usual | dict(environment)
    return subprocess.run([program, *arguments], env=environment, capture_output=True, text=True, cwd="/", **options)


def run_json(home, *arguments, **options):
    done = run(home, *arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def type_in_chat(page, text):
    """The reply."""
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")
    expect(page.locator(".owner p").last).to_have_text(text)
    return page.locator(".assistant p").last


def archive(gateway, *said, conversation="c1", at="2026-03-01T10:00:00Z", space=None):
    """Each is a text, or a speaker and a text. Their ids are the conversation's and their place in it."""
    turns = [("user", each) if isinstance(each, str) else each for each in said]
    messages = [
        {"id": f"{conversation}.{n}", "speaker": who, "text": text, "at": at} for n, (who, text) in enumerate(turns)
    ]
    response = client_of(Channels(gateway)).post(
        "/api/conversations", json={"id": conversation, "space": space, "messages": messages}
    )
    assert response.status_code == 200, response.json
    return response.json


def found(gateway, query, **options):
    return texts(gateway.recall(query, scope="archive", **options).hits)


def archived_texts(gateway):
    return texts(internals(gateway).store.archive.everything())
