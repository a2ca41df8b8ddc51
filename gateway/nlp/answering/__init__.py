"""Chooses which facts answer a question, or that none does."""
