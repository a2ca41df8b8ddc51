"""Tells a heading that says something, such as "I moved to Porto", from a label, such as "New address"."""

from gateway.language import commands
from gateway.language.statement import parse
from gateway.reminders.asking import mentions_reminding


def says_something(heading: str) -> bool:
    is_a_clause = parse(heading).verb_at is not None and len(heading.split()) > 2
    return is_a_clause or len((commands.to_remember(heading) or "").split()) > 1 or mentions_reminding(heading)
