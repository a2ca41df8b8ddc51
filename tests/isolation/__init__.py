"""Checks that nothing of one member reaches another, by any way in or out."""
