"""Forwards to `fact_dates`."""

from gateway.nlp.when.fact_dates import expiry, is_an_event, names_its_end

__all__ = ["expiry", "is_an_event", "names_its_end"]
