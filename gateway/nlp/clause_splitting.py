"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.parsing.clauses import MOST_SEPARATORS as MOST_SEPARATORS
from gateway.nlp.parsing.clauses import Piece as Piece
from gateway.nlp.parsing.clauses import without_lead_in as without_lead_in
