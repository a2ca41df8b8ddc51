"""Local storage: all SQL and all locking. Other packages use `store.Store`, and need not know what database it has.

`records` has the tables and the reads, and `store` adds locks, writes, erasure and repair. Some files are kept outside
the database to survive its failure: see `recovery` and `tombstones`. `export` and `snapshots` serve the backups.
"""
