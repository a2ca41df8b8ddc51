"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.comparing.duplicates import is_same as is_same
from gateway.nlp.comparing.duplicates import roles_swapped as roles_swapped
