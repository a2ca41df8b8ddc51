"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.comparing.answers import MOST_REWORDINGS as MOST_REWORDINGS
from gateway.nlp.comparing.answers import rewordings as rewordings
