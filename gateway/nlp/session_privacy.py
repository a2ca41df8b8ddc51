"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.commands import Exclusion as Exclusion
from gateway.nlp.commands import exclusion_after as exclusion_after
from gateway.nlp.commands import is_kept as is_kept
