"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.parsing.parts import MOST_ITEMS as MOST_ITEMS
from gateway.nlp.parsing.parts import Listing as Listing
from gateway.nlp.parsing.parts import Part as Part
from gateway.nlp.parsing.parts import listings as listings
from gateway.nlp.parsing.parts import mentions as mentions
from gateway.nlp.parsing.parts import without as without
from gateway.nlp.parsing.parts import without_named as without_named
