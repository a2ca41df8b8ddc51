"""`recuerda setup` and `recuerda doctor`, against the stand-ins."""

import base64
import hashlib
import tomllib
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from channels.cli import main
from channels.setup import mail as setup_mail
from gateway.base.settings import load_settings, mistyped_in
from tests.standins.mail_servers import PASSWORD, free_port
from tests.standins.twilio import ACCOUNT, NUMBER
from tests.support import (
    ASSISTANT,
    AUTHSERV,
    MAIL_SETTINGS,
    OWNER,
    PHONE,
    TWILIO_TOKEN,
    as_environment,
    client_of,
    cloud_settings,
    mail,
    run,
    run_json,
    started,
)


@pytest.fixture
def set_up(home):
    def set_up(*answers, service=(), **settings):
        environment = as_environment(settings | {"home": home})
        return CliRunner().invoke(main, ["setup", *service], "\n".join(answers) + "\n", env=environment)

    return set_up


def test_every_service_is_tried_for_real_and_then_passes_the_doctor(set_up, home, twilio, mail_servers, cloud, llm):
    home.mkdir()
    (home / "config.toml").write_text('# mine\nRECUERDA_TIMEZONE = "UTC"  # for now\nembedding_model = "off"\n')
    mail_servers.deliver(mail("hello"))
    servers, twilio.webhook = mail_servers.settings, "https://demo.example/reply"

    done = set_up(
        *("y", "Mars", "Europe/Madrid", ""),
        *("y", ACCOUNT, "wrong", "+1 555 000 0002", "(555) 000-0001", ""),
        *("retry", "", TWILIO_TOKEN, "", "", "", "y", "y"),
        *("y", OWNER, ASSISTANT, "", servers["imap_url"], servers["smtp_url"], "", PASSWORD, "", ""),
        *("y", cloud.key, cloud.url),
        *("y", llm.settings["llm"], llm.settings["llm_base_url"], llm.settings["llm_api_key"]),
        twilio_base_url=twilio.url,
    )

    assert (done.exit_code, done.output.count("✓"), done.output.count("✗")) == (0, 7, 1), done.output
    assert (twilio.webhook, twilio.sent[0]["To"], mail_servers.sent[0][0], cloud.documents()) == (
        "",
        PHONE,
        [ASSISTANT],
        [],
    )
    assert (home / "config.toml").stat().st_mode & 0o777 == 0o600
    assert (home / "config.toml").read_text().startswith('# mine\nRECUERDA_TIMEZONE = "Europe/Madrid"  # for now\n')
    assert load_settings(home, {}).mail_authserv == "example.net"
    checks = run_json(home, "doctor", environment={"TWILIO_BASE_URL": twilio.url})["checks"]
    assert [each["name"] for each in checks if each["state"] != "ok"] == ["models", "folders"]


def test_a_service_that_fails_is_not_written_and_stopping_keeps_those_before_it(set_up, home, cloud):
    done = set_up("y", "Asia/Tokyo", "", "n", "n", "y", "wrong", cloud.url, "skip")

    assert (done.exit_code, "SUPERMEMORY_API_KEY" in done.output) == (1, True)
    assert tomllib.loads((home / "config.toml").read_text()) == {"timezone": "Asia/Tokyo"}


def test_signing_in_with_oauth(set_up, home, mail_servers, token_server, monkeypatch):
    gmail, urls = setup_mail.PROVIDERS["gmail"], mail_servers.settings
    sign_in = gmail.sign_in._replace(token_url=token_server.url)
    gmail = gmail._replace(imap_url=urls["imap_url"], smtp_url=urls["smtp_url"], sign_in=sign_in, authserv=AUTHSERV)
    mail_servers.deliver(mail("hello"))
    monkeypatch.setitem(setup_mail.PROVIDERS, "gmail", gmail)
    monkeypatch.setattr(setup_mail, "secrets", SimpleNamespace(token_urlsafe=lambda _: "not-random"))
    token_server.challenge = base64.urlsafe_b64encode(hashlib.sha256(b"not-random").digest()).decode().rstrip("=")
    answers = [OWNER, ASSISTANT, "gmail", "", "y", "a-client", ""]

    done = set_up(*answers, "http://localhost/?state=not-random&code=a-code", service=["mail"])

    assert (done.exit_code, f"code_challenge={token_server.challenge}" in done.output) == (0, True), done.output
    assert (load_settings(home, {}).mail_oauth_refresh_token, len(mail_servers.sent)) == ("refresh-1", 1)


@pytest.fixture
def set_up_mail(set_up, home, mail_servers, monkeypatch):
    """With Yahoo's preset pointed at our servers."""
    urls = {name: url for name, url in mail_servers.settings.items() if name.endswith("url")}
    monkeypatch.setitem(setup_mail.PROVIDERS, "yahoo", setup_mail.PROVIDERS["yahoo"]._replace(**urls))
    home.mkdir()
    return lambda *answers: set_up(OWNER, ASSISTANT, "yahoo", "", PASSWORD, *answers, service=["mail"])


def test_mail_setup_fails_until_a_mail_from_the_owner_would_be_accepted(set_up_mail, home, mail_servers):
    def failure(*answers):
        done = set_up_mail("", *answers, "skip")
        assert (done.exit_code, (home / "config.toml").exists()) == (1, False), done.output
        return done.output.partition("✗")[2]

    assert "spam folder" in failure()
    mail_servers.deliver(mail("hello", results="atlas1.yahoo.com; dmarc=fail header.from=example.com"))
    assert "failed DMARC. If you sent it, use the outgoing server of example.com" in failure()
    mail_servers.deliver(mail("hello", results=[]))
    assert "have DKIM set up for example.com" in failure()
    mail_servers.deliver(mail("hello"))
    assert "set RECUERDA_MAIL_AUTHSERV to 'example.net'" in failure("n")

    done = set_up_mail("", "y")

    assert (done.exit_code, f"✓ Mail from {OWNER} is accepted" in done.output) == (0, True), done.output
    assert load_settings(home, {}).mail_authserv == "example.net"


def test_mail_setup_keeps_corrected_values(set_up_mail, home, mail_servers):
    urls = mail_servers.settings
    corrected = {
        "mail_authserv": AUTHSERV,
        "imap_url": f"{urls['imap_url']}/INBOX",
        "smtp_url": f"{urls['smtp_url']}/x",
    }
    (home / "config.toml").write_text("".join(f'{name} = "{value}"\n' for name, value in corrected.items()))
    mail_servers.deliver(mail("hello"))

    assert set_up_mail().exit_code == 0
    assert corrected.items() <= tomllib.loads((home / "config.toml").read_text()).items()


@pytest.mark.parametrize(
    ("cause", "remedy"),
    [
        ("basic authentication is disabled", "sign in with OAuth"),
        ("SmtpClientAuthentication is disabled for the Tenant", "turn on Authenticated SMTP"),
    ],
)
def test_microsofts_refusal_of_passwords_is_explained(set_up_mail, mail_servers, cause, remedy):
    mail_servers.login_refusal = f"535 5.7.139 Authentication unsuccessful, {cause}."

    output = set_up_mail("skip").output

    assert (remedy in output, "RECUERDA_MAIL_PASSWORD" in output) == (True, False)


def test_sms_setup_names_a_trial_and_adds_a_whatsapp_username(set_up, home, twilio):
    twilio.account_type, twilio.takes_only_templates, twilio.webhook = "Trial", True, ""
    twilio.receive("hi there", "whatsapp:US.13491208", f"whatsapp:{NUMBER}")
    answers = ACCOUNT, TWILIO_TOKEN, NUMBER, f"whatsapp:{PHONE}", "", "", "y"

    for sends_a_test in "yn":
        done = set_up(*answers, sends_a_test, "keep", service=["sms"], twilio_base_url=twilio.url)
        assert (done.exit_code, "Upgrade the account" in done.output) == (1, True), done.output

    assert load_settings(home, {}).owner_phone == (f"whatsapp:{PHONE}", "whatsapp:US.13491208")


def test_the_doctor_gives_each_remedy(open_gateway, twilio, mail_servers, cloud, llm):
    wrong = {"supermemory_api_key": "wrong", "mail_authserv": "mx.other.example", "llm_base_url": twilio.url}
    wrong |= {"public_url": f"http://127.0.0.1:{free_port()}"}
    settings = twilio.settings | MAIL_SETTINGS | mail_servers.settings | cloud_settings(cloud) | llm.settings | wrong
    mail_servers.deliver(mail("hello"))

    checks = client_of(started(open_gateway(**settings))).post("/api/doctor").json["checks"]

    failed = {each["name"]: each["detail"] for each in checks if each["state"] == "failed"}
    remedies = {
        "supermemory": "SUPERMEMORY_API_KEY",
        "email": "'example.net'",
        "sms": "webhook is not",
        "webhook": "tunnel",
    }
    remedies |= {"llm": "RECUERDA_LLM_API_KEY", "settings": "Restart"}
    assert {name: remedies.get(name, "nothing") in detail for name, detail in failed.items()} == dict.fromkeys(
        remedies, True
    )
    assert twilio.sent == mail_servers.sent == []


def test_a_mistyped_setting_is_named_with_the_right_one(home):
    typed = {"RECUERDA_TIMEZON": "UTC", "RECUERDA_TWILIO_AUTH_TOKEN": "x", "SUPERMEMORY_KEY": "x", "TWILIO_EDGE": "x"}
    assert [advice.split()[-1] for advice in mistyped_in(typed)] == [
        "RECUERDA_TIMEZONE?",
        "TWILIO_AUTH_TOKEN?",
        "SUPERMEMORY_API_KEY?",
    ]

    home.mkdir()
    (home / "config.toml").write_text('owner_fone = "+15550000001"\n')
    done = run(home, "doctor")
    assert (done.returncode, "Did you mean owner_phone?" in done.stdout) == (1, True)
