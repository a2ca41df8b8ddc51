"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.coding.prose import LONGEST_SENTENCE as LONGEST_SENTENCE
from gateway.nlp.coding.prose import LONGEST_TYPED as LONGEST_TYPED
from gateway.nlp.coding.prose import MOST_SENTENCES as MOST_SENTENCES
from gateway.nlp.coding.prose import Sentence as Sentence
from gateway.nlp.coding.prose import plainly as plainly
from gateway.nlp.coding.prose import sentences_of as sentences_of
from gateway.nlp.coding.prose import without_command as without_command
