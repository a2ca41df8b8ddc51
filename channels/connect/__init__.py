"""`recuerda connect`: gives a coding agent a token, and adds Recuerda to its settings."""
