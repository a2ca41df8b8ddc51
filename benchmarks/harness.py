"""A throw-away gateway with the default models, and no setting or key from the environment."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gateway.core import Gateway
from gateway.settings import Settings


@contextmanager
def fresh_gateway(**settings: Any) -> Iterator[Gateway]:
    with tempfile.TemporaryDirectory() as home, Gateway(Settings(home=Path(home), **settings)) as gateway:
        gateway.models.wait()
        if gateway.models.problem:
            raise SystemExit(gateway.models.problem)
        yield gateway
