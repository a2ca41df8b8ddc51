"""Finds the facts that answer a question, combines them, and words what they come to."""
