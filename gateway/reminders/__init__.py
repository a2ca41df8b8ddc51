"""Reminders: read from plain words, kept in the database, and delivered by whichever channel reaches the owner."""
