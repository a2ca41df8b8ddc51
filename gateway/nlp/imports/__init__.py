"""Keeps other people's words out of the facts taken from imported chats, mail and notes."""
