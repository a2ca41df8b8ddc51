"""Moved. This forwards the old names until their importers have changed."""

from gateway.base.results import Keep as Keep
from gateway.facts.editing import Conflicts as Conflicts
