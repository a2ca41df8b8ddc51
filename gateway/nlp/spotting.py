"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.messages.spans import MOST_WORDS as MOST_WORDS
from gateway.nlp.messages.spans import Span as Span
from gateway.nlp.messages.spans import in_long_clause as in_long_clause
from gateway.nlp.messages.spans import in_question as in_question
from gateway.nlp.messages.spans import in_statement as in_statement
