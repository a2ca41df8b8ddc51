"""What every other package and every channel may use: errors, settings, input limits, and the shared types.

It also holds small shared services: background jobs, retry backoff, plugins, the translator and time zones.
"""
