"""An example importer: a chat in a CSV file whose columns are time, speaker and text.

The gateway redacts secrets, scrubs what was forgotten, and adds each message only once.
"""

import csv
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from gateway.base.importing import Entry, ImportContext, ImportFile, Skipped, said_by
from layers.fact import digest

HEADER = "time,speaker,text"


class CsvChat:
    """The format. Times are in ISO 8601, and in the owner's zone unless they name another."""

    suffixes = (".csv",)

    def recognises(self, file: ImportFile) -> bool:
        return file.head.partition("\n")[0].strip() == HEADER

    def read(self, file: ImportFile, context: ImportContext) -> Iterator[Entry]:
        rows = [*csv.DictReader(file.text(), restval="")]
        owners = context.find_owner(Counter(row["speaker"] for row in rows if row["speaker"]), file)
        for number, row in enumerate(rows, 1):
            try:
                at = datetime.fromisoformat(row["time"])
            except ValueError:
                yield Skipped(f"row {number}", "its time is not like 2026-03-14T09:30")
                continue
            name, text, at = row["speaker"], row["text"], at if at.tzinfo else at.replace(tzinfo=context.settings.zone)
            key = digest(ascii([row["time"], name, text]))  # the same in a later export, so nothing is added twice
            yield said_by(name, name in owners, "csv", file.name.stem, key, text, at)
