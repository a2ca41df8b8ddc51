"""The gateway of the member who sent the request. Routes reach no other."""

from typing import cast

from flask import g
from werkzeug.local import LocalProxy

from gateway.app.gateway import Gateway


def callers_gateway() -> Gateway:
    """Only `Access` sets it, once the caller has proved who they are. Use this to hand it to another thread."""
    return cast("Gateway", g.gateway)


gateway = cast("Gateway", LocalProxy(callers_gateway))
