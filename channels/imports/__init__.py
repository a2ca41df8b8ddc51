"""Imports files from other programs.

`importer` finds each file's format, and hands what it reads to the gateway. `files` walks folders and zips. `mbox`,
`telegram` and `json_exports` are formats; plain text, calendars and contacts are read by the gateway. `watching` scans
the watched folders.
"""

from channels.imports.importer import Importer

__all__ = ["Importer"]
