"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.parsing.clauses import ABBREVIATION as ABBREVIATION
from gateway.nlp.parsing.clauses import HEADING_ENDS as HEADING_ENDS
from gateway.nlp.parsing.clauses import LONGEST_SENTENCE as LONGEST_SENTENCE
from gateway.nlp.parsing.clauses import Clause as Clause
from gateway.nlp.parsing.clauses import sentences as sentences
from gateway.nlp.parsing.clauses import split as split
