"""Parses requests about reminders, keeps their schedules, and delivers them. The dialogue is in `chat.reminders`.

- `new_reminders` parses "remind me ...", and `clauses` splits it into reminders and other remarks.
- `recipients` finds the requests that are for other members.
- `changes` parses requests to list, remove, skip or move them, and `moving` works out the new time.
- `timers` reads timers and alarms, `skipping` leaves times out, and `linked` keeps a reminder beside its event.
- `service` lists, describes, removes and reschedules them, and `dispatcher` sends those that are due.
"""
