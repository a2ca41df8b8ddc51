"""What enters and leaves the store in the background: imported messages, and the copies in remote layers.

`secret_screening` finds the secrets in text that was stored without the model, before any of it is sent.
"""
