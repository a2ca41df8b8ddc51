"""The fault harness: python -m tests.faults [--rounds N] [--seed N] [--folder F]"""
