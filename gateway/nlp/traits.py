"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.messages.tags import Trait as Trait
from gateway.nlp.messages.tags import traits_of as traits_of
