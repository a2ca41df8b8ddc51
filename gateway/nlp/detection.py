"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.parsing.language import language_of as language_of
from gateway.nlp.parsing.language import reply_language as reply_language
