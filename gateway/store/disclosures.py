"""Moved to gateway.store.sessions."""

from gateway.store.sessions import ANY_PERSONAL_FACT, Disclosures

__all__ = ["ANY_PERSONAL_FACT", "Disclosures"]
