"""Forwards to `fact_dates`."""

from gateway.nlp.when.fact_dates import once_started, starts

__all__ = ["once_started", "starts"]
