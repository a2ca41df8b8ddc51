from types import SimpleNamespace


def internals(gateway):
    """The services behind the facade, for a test that runs one background job by hand or breaks one part."""
    return SimpleNamespace(**vars(gateway._core) | vars(gateway._services))
