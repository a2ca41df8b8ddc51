"""Dates, times and repeats in plain English and Spanish.

- `phrases` finds time phrases with the patterns in `clock` and `days`, and describes each as `Parts` (`parts`).
- `spans` reads words that are known to be a time, with shorthand and ranges.
- `schedule` turns `Parts` into due times.
- `fact_dates` reads the dates in a fact, and `past` the period in a query.

dateparser reads "tomorrow at 9" as the current hour and knows no repeats, so the phrases are read here, and dateutil
does the calendar's arithmetic.
"""
