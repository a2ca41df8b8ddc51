"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.messages.understanding import NO_HINTS as NO_HINTS
from gateway.nlp.messages.understanding import Hints as Hints
