from types import SimpleNamespace


def internals(gateway):
    """The services behind the facade, for a test that runs one background job by hand or breaks one part."""
    services = gateway._services
    return SimpleNamespace(**vars(gateway._core) | vars(services), conversation=services.conversation)
