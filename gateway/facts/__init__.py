"""Operations that change facts.

`saving` stores a fact after `reconciling` has compared it with similar ones. `editing` applies the owner's changes and
settles conflicts. `forgetting` erases what `forget_matching` selects, with the copies that `forget_traces` finds.
`import_extraction` finds facts in imported messages.
"""
