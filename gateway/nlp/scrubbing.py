"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.secrets.scrubbing import blank_run as blank_run
from gateway.nlp.secrets.scrubbing import repeats as repeats
from gateway.nlp.secrets.scrubbing import scrub as scrub
from gateway.nlp.secrets.scrubbing import without_titles as without_titles
