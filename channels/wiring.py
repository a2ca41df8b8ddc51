"""The channels that have jobs of their own, on one gateway."""

from functools import partial

from channels.email import MailChannel
from channels.email import checks as mail_checks
from channels.imports.watching import Watcher
from channels.sms import SmsChannel
from channels.sms import checks as sms_checks
from channels.sms.channel import has_webhook
from gateway.core import Gateway
from gateway.errors import RecuerdaError
from gateway.health.checks import Probe, Probes, run_all
from gateway.jobs import Jobs
from gateway.results import Check


class Channels:
    def __init__(self, gateway: Gateway) -> None:
        self.gateway, self.texts, self.mail = gateway, SmsChannel(gateway), MailChannel(gateway)
        self.watcher, self._is_serving = Watcher(gateway), False

    def start(self, jobs: Jobs) -> None:
        self._is_serving = True
        self.mail.start(jobs)  # first, so that it is the first fallback: a mail costs nothing
        self.texts.start(jobs)
        self.watcher.start(jobs)
        jobs.every(5, self.gateway.alerts.run, at_once=False)

    def check(self) -> list[Check]:
        """Every layer and channel, each with a real round trip."""
        settings = self.gateway.settings
        self.gateway.keeper.catch_up()
        probes: dict[str, Probe | None] = Probes(settings, self.gateway.monitor).all()
        probes["sms"] = self._probe_texts if sms_checks.is_wanted(settings) else None
        if self._is_serving and has_webhook(settings):
            probes["webhook"] = partial(sms_checks.probe_webhook, settings)
        probes["email"] = self._probe_mail if mail_checks.is_wanted(settings) else None
        probes["folders"] = self.watcher.probe if settings.watch_folders else None
        probes["claude_code"] = self.watcher.probe_claude_code
        return run_all(probes)

    def _probe_texts(self) -> str:
        found = sms_checks.probe(self.gateway.settings)
        if problems := self.texts.problems():  # such as a carrier's filter, which no probe can see
            raise RecuerdaError(" ".join(problems))
        return found

    def _probe_mail(self) -> str:
        return f"{mail_checks.probe(self.gateway.settings, self.mail.tokens)} {self.mail.last_refusal or ''}".strip()
