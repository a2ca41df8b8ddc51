"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.messages.replies import chosen_in as chosen_in
from gateway.nlp.messages.replies import is_only_a_choice as is_only_a_choice
from gateway.nlp.messages.replies import is_only_an_ok as is_only_an_ok
