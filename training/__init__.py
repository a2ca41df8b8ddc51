"""Makes the weights and the network graph that ship with Recuerda. Nothing here runs on a user's machine."""
