"""Recognises passwords and codes, and blanks forgotten text."""
