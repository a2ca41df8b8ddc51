"""Makes the weights and the network graphs that ship with Recuerda. Nothing here runs on a user's machine."""
