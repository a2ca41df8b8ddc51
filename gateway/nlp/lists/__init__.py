"""The words of lists and tasks.

- `requests` finds the requests in a message, and `headings` the lists that are typed under a heading.
- `names` finds which list a request is about, and `things` what it adds.
- `matching` finds the items or tasks that it refers to.
- `due_dates` reads and writes a task's date.
"""
