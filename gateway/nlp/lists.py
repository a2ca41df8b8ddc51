"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.messages.lists import MOST_WORDS_UNMARKED as MOST_WORDS_UNMARKED
from gateway.nlp.messages.lists import Item as Item
from gateway.nlp.messages.lists import opens_with_a_verb as opens_with_a_verb
from gateway.nlp.messages.lists import take_lists as take_lists
