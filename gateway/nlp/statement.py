"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.parsing.statement import Difference as Difference
from gateway.nlp.parsing.statement import Kind as Kind
from gateway.nlp.parsing.statement import Statement as Statement
from gateway.nlp.parsing.statement import Token as Token
from gateway.nlp.parsing.statement import parse as parse
