"""The conversation: one path for a message from any channel."""
