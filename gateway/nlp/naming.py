"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.comparing.descriptions import Description as Description
from gateway.nlp.comparing.descriptions import revealing_words as revealing_words
from gateway.nlp.comparing.descriptions import reveals as reveals
