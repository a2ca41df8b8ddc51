"""Finds the facts, questions, requests and replies in a message. Start with `understanding.understand`."""
