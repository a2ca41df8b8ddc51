"""The labels that the tagger gives to a text and to its words. `training/examples/` has examples of each."""

from typing import Literal, get_args

Intent = Literal[
    "list.add", "list.read", "list.remove", "list.change", "list.clear", "done",
    "task.add", "task.read", "task.remove", "task.change", "task.clear",
    "reminder.add", "reminder.read", "reminder.remove", "reminder.change", "reminder.skip", "timer",
    "agenda.add", "agenda.read", "agenda.remove", "agenda.change", "agenda.free", "summary.on", "summary.off",
    "fact", "question", "chatter", "unsupported", "forget", "correct", "undo", "help", "clock",
]  # fmt: skip

# What a fact tells of its subject. A question has the attribute of the fact that would answer it.
Attribute = Literal[
    "name", "age", "birthday", "anniversary", "origin", "language", "belief", "body", "size", "school", "studies",
    "home", "whereabouts", "kept", "place",
    "occupation", "employer", "hours", "rate", "income", "client", "project", "tool",
    "partner", "relative", "pet", "role", "phone", "email", "contact",
    "allergy", "condition", "medicine", "diet",
    "likes", "dislikes", "favourite", "hobby", "routine", "instruction",
    "vehicle", "owns", "detail", "code", "number", "provider",
    "owed", "payment", "owes", "cost", "savings",
    "event", "deadline", "last", "history", "task", "trait", "other",
]  # fmt: skip

# How a statement holds: as it stands, as a change, no longer, beside others, in the past, perhaps, or this once.
Mode = Literal["plain", "changed", "ended", "also", "past", "maybe", "once"]
# What a question wants: one value, yes or no, every value, how many, a sum, the time until or since, or the extreme.
Form = Literal["ask", "yesno", "all", "count", "total", "until", "since", "most"]

TOPICS = ("health", "family", "preference", "project", "task", "other")
CLAUSE_LABELS = (*TOPICS, "question", "chatter")

# A text has one label from each of these.
TEXT_HEADS: dict[str, tuple[str, ...]] = {
    "intent": get_args(Intent),
    "clause": CLAUSE_LABELS,
    "attribute": get_args(Attribute),
    "mode": get_args(Mode),
    "form": get_args(Form),
    "fragment": ("whole", "fragment"),
    "language": ("en", "es"),
}
# The kinds of span that each of these marks. For each word, column 0 means outside any span, column 1 + 2k opens a
# span of kind k, and column 2 + 2k continues one.
WORD_HEADS: dict[str, tuple[str, ...]] = {
    "parts": ("part",),
    "facts": ("fact",),
    "request": ("thing", "list", "when", "new", "event"),
    "reading": ("subject", "attribute", "value", "old", "qualifier", "period"),
}
