"""Turns a message from any channel into a reply.

`conversation` stores the message and its reply. In between, `responder` passes a `Turn` to a list of handlers, which
are in `reminders`, `time_zone`, `undo`, `forgetting`, `facts`, `questions` and `assistant`.
"""
