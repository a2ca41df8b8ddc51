"""The channel protocol. Subclass `Channel`, and register it in the entry point group `recuerda.channels`."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from flask import Blueprint

from gateway.app.gateway import Gateway
from gateway.base.health import Probe
from gateway.base.jobs import Jobs
from gateway.base.members import Member
from gateway.base.message import Delivery, Message
from gateway.base.policy import Policy


class Channel:
    """A way to talk to the assistant. Override only what the channel needs.

    It checks that a message claims to be the owner's, and passes it to `gateway.receive` under the name of its entry
    point. If the message has an envelope, the reply is queued and passed to `send`. To serve the other members too, it
    passes theirs to `gateway.household.gateway_of(id).receive`, and overrides the last three methods.
    """

    policy: ClassVar[Policy] = Policy()  # what it can prove about a sender
    setup: ClassVar[str] = ""  # the command that turns it on, for the Status page
    is_on = True  # False until it is set up. A channel that is off is not started, and sends and receives nothing.

    def __init__(self, gateway: Gateway) -> None:
        """Reads the settings. It must be quick and make no network call, since some commands build every channel."""
        self.gateway = gateway

    def start(self, jobs: Jobs) -> None:
        """Schedules its polling with `jobs.every`. A job may block, as a long poll does, and never overlaps itself."""

    def add_webhooks(self, routes: Blueprint) -> None:
        """Adds its Flask routes. They need no login, so each must check its caller."""

    def send(self, message: Message) -> Delivery:
        """Sends a reply, a reminder or an alert to `message.details.envelope`, or if that is empty to the owner.

        An exception counts as "retry", and is reported in health.
        """
        return "refused"

    def problems(self) -> Sequence[str | None] | None:
        """Returns the known failures with their remedies, or None while nobody uses it. It makes no network call."""
        return ()

    def probes(self) -> Mapping[str, Probe | None]:
        """Returns its live checks for `recuerda doctor`, by name. None stands for something that is not set up."""
        return {}

    def reaches(self, member: Member) -> bool:
        """Whether it has an address for a member other than the owner. If not, it is given nothing of theirs."""
        return False

    def send_to(self, member: Member, message: Message) -> Delivery:
        """Like `send`, for that member. It must not use an envelope whose address is no longer theirs."""
        return "refused"

    def problems_of(self, member: Member) -> Sequence[str | None]:
        """Like `problems`, for that member. They say nothing about anyone else."""
        return ()
