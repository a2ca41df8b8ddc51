"""Compares a fact with another fact, a question or a description."""
