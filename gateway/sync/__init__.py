"""Keeps the layers in agreement: with each other, with the owner's edits and with the ledger."""
