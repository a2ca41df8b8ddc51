"""Decides what a remote layer, a language model or an agent may see.

`privacy` keeps private facts and secrets from all three. `grants` stores each agent's token and its scope, and
`sharing` says which facts a grant lets an agent see.
"""
