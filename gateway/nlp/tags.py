"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.messages.tags import tags_for as tags_for
