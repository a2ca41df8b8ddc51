"""The logic between the channels and the memory layers.

The names in `__all__` are the public Python API (docs/api.md). Plugins may also use the names in docs/extending.md.
The rest is internal. Start reading at `gateway.app.gateway`; `gateway.core` and `gateway.app.wiring` build its parts.
Each package imports only those below it, in the order that pyproject.toml lists.
"""

from typing import TYPE_CHECKING, Any

from gateway.base.errors import RecuerdaError
from layers.fact import Fact

if TYPE_CHECKING:
    from gateway.app.gateway import Gateway

__all__ = ["Fact", "Gateway", "RecuerdaError"]


def __getattr__(name: str) -> Any:
    """Imports `Gateway` lazily, since a command that only calls the server needs neither NumPy nor the models."""
    if name == "Gateway":
        from gateway.app.gateway import Gateway

        return Gateway
    raise AttributeError(f"module 'gateway' has no attribute {name!r}")
