"""The checks that `recuerda setup` runs on settings that are not saved yet, and so have no gateway."""

from gateway.ops.health.parts import probe_llm
from gateway.sync.builtin_layers import probe_cloud_writes

__all__ = ["probe_cloud_writes", "probe_llm"]
