"""The storage backends: `sql` (on `sqlite` or `postgres`), `markdown`, `supermemory` and `qdrant`.

Each implements `contract.Layer` over `fact.Fact`. A layer stores and searches; the gateway makes every decision. The
other modules are helpers that the layers share.
"""
