"""Files from other programs, as one more way in."""

from channels.imports.importer import Importer, Report

__all__ = ["Importer", "Report"]
