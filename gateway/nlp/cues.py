"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.lexicon import ADDS as ADDS
from gateway.nlp.lexicon import CHANGES as CHANGES
from gateway.nlp.lexicon import CUE_WORDS as CUE_WORDS
from gateway.nlp.lexicon import FORMER as FORMER
from gateway.nlp.lexicon import ONE_OFF as ONE_OFF
from gateway.nlp.lexicon import UNSURE as UNSURE
