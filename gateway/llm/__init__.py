"""The optional language model. It proposes facts and words replies; the gateway checks and does everything."""
