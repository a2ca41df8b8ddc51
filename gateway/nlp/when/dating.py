"""Forwards to `fact_dates`."""

from gateway.nlp.when.fact_dates import adds_a_date, in_same_notation, with_dates, without_dates

__all__ = ["adds_a_date", "in_same_notation", "with_dates", "without_dates"]
