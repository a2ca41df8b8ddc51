"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.parsing.numbers import NUMBER_WORDS as NUMBER_WORDS
from gateway.nlp.parsing.numbers import ORDINALS as ORDINALS
from gateway.nlp.parsing.numbers import read_number as read_number
