"""`recuerda setup`: asks about each optional service, tests it live, and writes config.toml."""

import os
from collections.abc import Callable
from typing import NamedTuple

import click

from channels.setup import mail, sms
from channels.setup.interview import ConfigFile, Interview
from gateway.app.probes import probe_cloud_writes, probe_llm
from gateway.base.errors import RecuerdaError
from gateway.base.home import Home, home_path
from gateway.base.settings import environment_name, from_environment
from layers.contract import LayerError


class Service(NamedTuple):
    """Something that can be set up."""

    title: str
    main_setting: str  # it has a value once the service is set up
    set_up: Callable[[Interview], None]


def _basics(interview: Interview) -> None:
    zone = interview.settings.zone
    here = getattr(zone.current, "key", "") if zone.source == "machine" else ""
    interview.tell("With no time zone set, Recuerda learns yours from your browser or from what you tell it.")
    interview.ask("timezone", "Your time zone", "" if here == "local" else here, optional=True)
    interview.tell("With a tunnel or a reverse proxy in front of Recuerda, give its address. Texts work without one.")
    interview.ask("public_url", "Public address", optional=True)


def _cloud(interview: Interview) -> None:
    interview.tell("Your facts, except the private ones, will be copied to Supermemory.")
    interview.ask("supermemory_api_key", "Supermemory API key", secret=True)
    interview.ask("supermemory_base_url", "Address, for a server of your own", optional=True)
    interview.check("Saving a test note", lambda: probe_cloud_writes(interview.settings))


def _language_model(interview: Interview) -> None:
    interview.tell(
        "Name a vendor (anthropic, openai, ollama or llamacpp) and a model, as in ollama:llama3.2, or say off. "
        "It will be sent your messages and the facts that bear on them, except the private ones."
    )
    interview.ask("llm", "Model")
    if interview.settings.llm:
        interview.ask("llm_base_url", "Address, if not the vendor's usual one", optional=True)
        interview.ask("llm_api_key", "API key", secret=True, optional=True)
        interview.check("Asking the model", lambda: probe_llm(interview.settings))


SERVICES = {
    "basics": Service("your time zone and the public address", "timezone", _basics),
    "sms": Service("text messages, through Twilio", "twilio_auth_token", sms.set_up),
    "mail": Service("email", "imap_url", mail.set_up),
    "cloud": Service("the cloud copy, in Supermemory", "supermemory_api_key", _cloud),
    "llm": Service("a language model, for free conversation", "llm", _language_model),
}


def run(only: str | None) -> bool:
    """Returns whether every chosen service works. Each is saved when finished, so stopping keeps the earlier ones."""
    Home(home := home_path()).create()
    config, outcomes = ConfigFile(home / "config.toml"), []
    click.echo(f"Recuerda works with none of these. What you set up goes to {config.path}.")
    click.echo("Enter keeps the value in brackets, and a hyphen clears an optional one.")
    for name, service in SERVICES.items():
        is_set = bool(config.values().get(service.main_setting))
        question = f"\n{'Change' if is_set else 'Set up'} {service.title}?"
        if name == only or (only is None and click.confirm(question, default=name == "basics" and not is_set)):
            outcomes.append(_set_up(service, config))
    click.echo("\nStart or restart `recuerda serve` to use these settings. `recuerda doctor` checks them at any time.")
    return all(outcomes)


def _set_up(service: Service, config: ConfigFile) -> bool:
    interview, works = Interview(config), True
    while True:
        try:
            service.set_up(interview)
            break
        except (RecuerdaError, LayerError) as error:
            click.secho(f"  ✗ {error}", fg="red")
            choice = click.prompt("  What now?", "retry", type=click.Choice(["retry", "skip", "keep"]))
            if choice == "skip":
                click.echo("  No setting was changed.")
                return False
            if choice == "keep":
                works = False
                break
    config.update(interview.answers)
    click.echo("  Saved.")
    for field, value in from_environment(os.environ).items():
        if interview.answers.get(field, value) != value:
            click.secho(f"  {environment_name(field)} is set in the environment, which wins. Unset it.", fg="yellow")
    return works
