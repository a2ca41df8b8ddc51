"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.parsing.pronouns import resolved as resolved
from gateway.nlp.parsing.pronouns import resolved_in_question as resolved_in_question
