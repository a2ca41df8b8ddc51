"""What enters and leaves the store in the background.

`ingest` archives imported messages. `secret_screening` finds the secrets in text that was stored without the model.
`remote` drives every remote layer, `builtin_layers` has the entry points of Supermemory and Qdrant, and
`archive_mirror` sends the archive's vectors.
"""
