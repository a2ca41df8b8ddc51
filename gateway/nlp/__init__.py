"""Works out what English and Spanish text means. Nothing here touches storage.

Start with `messages.understanding.understand`, which turns a message into facts, questions and requests. An argument
called `nlp` is the `LoadedModels`; with `NO_MODELS`, word rules alone decide. "The reader" is its text classifier.

- `messages/` finds the facts, questions, requests and replies in a message.
- `comparing/` compares a fact with another fact, a question, or a description of what to forget.
- `secrets/` recognises passwords and codes, and blanks forgotten text.
- `imports/` and `coding/` read imported messages and coding sessions.
- `when/` reads dates, times and repeats.
- `parsing/` splits text into clauses and tokens for all of the above.
- `classifier` labels a clause, and `commands` recognises fixed requests such as "off the record".
- `locales/` holds the words of each language, and `lexicon` names those that are shared.
"""
