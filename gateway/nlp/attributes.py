"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.comparing.attributes import as_state as as_state
from gateway.nlp.comparing.attributes import has_new_value as has_new_value
from gateway.nlp.comparing.attributes import tells_of_a_move as tells_of_a_move
