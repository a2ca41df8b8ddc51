"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.comparing.duplicates import is_rewording as is_rewording
