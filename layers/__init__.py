"""The places memory is kept. A layer stores and searches, and decides nothing."""
