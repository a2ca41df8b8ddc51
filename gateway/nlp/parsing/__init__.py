"""Splits text into sentences, clauses, list items and tokens. No model is used."""
