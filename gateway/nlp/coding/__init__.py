"""Reads coding sessions: their sentences, decisions, rules and software terms."""
