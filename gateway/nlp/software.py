"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.coding.vocabulary import ACTIVITIES as ACTIVITIES
from gateway.nlp.coding.vocabulary import are_rivals as are_rivals
from gateway.nlp.coding.vocabulary import key_of as key_of
from gateway.nlp.coding.vocabulary import keys_in as keys_in
from gateway.nlp.coding.vocabulary import programs_in as programs_in
from gateway.nlp.coding.vocabulary import situation_in as situation_in
