"""When an event happens. The text of its fact is the only record of that, so editing the text moves the event.

- `timing` has the `Timing` type, its occurrences, and an exact notation for what plain words cannot say.
- `phrases` finds an event's time phrases: those of `gateway.nlp.when`, and ranges, lengths and holidays.
- `texts` reads a title and a `Timing` from a fact's text, and writes them back.
- `moves` works out a new time from the words of a change, and `matching` finds events by their titles.
- `requests` takes the title, the time and the period out of a request, and `grouping` gives each event its own.
"""
