"""TRANSITION"""

from gateway.search.archive.search import SURE, Candidate

__all__ = ["SURE", "Candidate"]
