"""A failure that lasts is told once. The clock starts at 18:30."""

import pytest

from tests.support import MAIL_SETTINGS, cloud_settings, say, started


def run_at(gateway, clock, *times):
    for time in times:
        clock(f"2026-03-14T{time}-07:00")
        gateway.alerts.run()


@pytest.fixture
def start(open_gateway, twilio, clock):
    def start(**settings):
        gateway = open_gateway(**twilio.settings | settings)
        gateway.channels = started(gateway)
        return gateway

    return start


def test_a_bad_cloud_key_is_told_once_across_restarts_and_again_after_it_was_mended(start, cloud, twilio, clock):
    def failing():
        gateway = start(**cloud_settings(cloud) | {"supermemory_api_key": "wrong"})
        gateway.alerts.run()  # before it has tried the cloud
        gateway.monitor.sync_remotes(60)
        return gateway

    run_at(gateway := failing(), clock, "18:31", "18:40")
    assert twilio.sent == []
    run_at(gateway, clock, "18:47", "18:50")
    run_at(failing(), clock, "19:00", "20:30")

    [told] = twilio.bodies
    assert "SUPERMEMORY_API_KEY" in told
    assert [each.text for each in gateway.history(5)] == [told]

    run_at(start(**cloud_settings(cloud)), clock, "20:31", "21:40")
    run_at(failing(), clock, "22:00", "22:20")
    assert len(twilio.sent) == 2


def test_a_failure_that_passes_is_not_told(start, twilio, clock, later):
    gateway = start()
    for refusal, time in [((503, 20500), "18:31"), (None, "18:40"), ((503, 20500), "18:44"), (None, "19:30")]:
        twilio.refusal = refusal
        later(60)
        gateway.channels.jobs.run()
        run_at(gateway, clock, time)

    assert (twilio.sent, gateway.history(5)) == ([], [])


@pytest.mark.parametrize("broken", ["mail_password", "twilio_auth_token"])
def test_it_goes_by_the_channel_that_works_in_the_owners_language(start, mail_servers, twilio, clock, broken):
    gateway = start(**MAIL_SETTINGS | mail_servers.settings | {broken: "wrong"})
    say(gateway, "Mi gato se llama Miso")
    gateway.channels.jobs.run()

    run_at(gateway, clock, "18:31", "18:50", "18:55")

    by_text, by_mail = twilio.bodies, [each.get_content() for _, each in mail_servers.sent]
    [told], silent = (by_text, by_mail) if broken == "mail_password" else (by_mail, by_text)
    assert (told.startswith("Recuerda tiene un problema"), broken.upper() in told, silent) == (True, True, [])
