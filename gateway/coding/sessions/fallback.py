"""Builds a session's opening context from Markdown alone, for when the gateway is down. It must import quickly."""

from datetime import datetime

from gateway.access.grants import Grants
from gateway.base.grant import Grant
from gateway.base.home import Home
from gateway.base.redaction import redact
from gateway.nlp.secrets.rules import is_sensitive
from gateway.search import sections
from gateway.store.gone import gone_ids
from layers.fact import DEFAULT_SPACE
from layers.keyed_log import KeyedLog
from layers.markdown import MarkdownLayer
from layers.markdown.page import AUTO_LOADED, LEARNED_RULES, UNACCEPTED, WORK_LOG

# To read every file of a large memory would take longer than a hook has.
_PERSONAL_FILES = (AUTO_LOADED, "topics/preferences.md", "topics/rules.md")
_PROJECT_FILES = (AUTO_LOADED, UNACCEPTED, WORK_LOG, LEARNED_RULES)


def opening_from_markdown(home: Home, key: str, space: str, *, personal: bool) -> tuple[str, list[str]]:
    """Returns the context and its facts' ids. `key` is the hash of the agent's token, or "" for the owner's own."""
    grant = Grants(home.agents).by_key(key) if key else Grant("", space, personal)
    if grant is None or not home.memory.is_dir():
        return "", []
    grant, layer = grant.working_in(space).within(space), MarkdownLayer(home.memory, home.sync / "markdown")
    gone = gone_ids(KeyedLog(home.forgotten), KeyedLog(home.retired))
    written = [*layer.as_written(DEFAULT_SPACE, _PERSONAL_FILES), *layer.as_written(space, _PROJECT_FILES)]
    lines = [each for each in written if each.id not in gone]
    # A line that was added by hand has not been checked for secrets yet.
    facts = [each for each in lines if each.kind != "note" or not (is_sensitive(each.text))]
    zone = datetime.now().astimezone().tzinfo
    assert zone
    listed = sections.fitted(sections.for_an_agent(facts, grant), zone, sections.MOST_FOR_AN_AGENT)
    return redact(sections.opening(listed, zone, grant.space)), [each.id for facts in listed.values() for each in facts]
