"""A session's opening from the Markdown alone, for a hook that finds the gateway down. It must import quickly."""

from datetime import datetime

from gateway.agents.grants import Grant, Grants
from gateway.home import Home
from gateway.language.secrets import is_sensitive, redact
from gateway.recall import sections
from layers.fact import DEFAULT_SPACE
from layers.files import KeyedLog
from layers.markdown import MarkdownLayer


def opening_from_markdown(home: Home, key: str, space: str, *, personal: bool) -> str:
    """`key` is the hash of the agent's token, or empty for a hook that runs on the owner's credentials."""
    grant = Grants(home.agents).by_key(key) if key else Grant("", personal=personal)
    if grant is None or not home.memory.is_dir():
        return ""
    grant, layer = grant.within(space), MarkdownLayer(home.memory, home.sync / "markdown")
    gone = {
        *KeyedLog(home.forgotten).read(),
        *(k for k, each in KeyedLog(home.retired).read().items() if each["reason"]),
    }
    lines = [each for name in {DEFAULT_SPACE, space} for each in layer.as_written(name) if each.id not in gone]
    # A line that was added by hand has not been checked for secrets yet.
    facts = [each for each in lines if each.kind != "note" or not (is_sensitive(each.text))]
    zone = datetime.now().astimezone().tzinfo
    assert zone
    listed = sections.fitted(sections.for_an_agent(facts, grant), zone, sections.MOST_FOR_AN_AGENT)
    return redact(sections.opening(listed, zone, grant.space))
