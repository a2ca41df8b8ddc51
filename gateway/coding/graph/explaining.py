"""Moved to gateway.coding.explainer."""

from gateway.coding.explainer import FAIRLY_NEAR, DecisionExplainer

__all__ = ["FAIRLY_NEAR", "DecisionExplainer"]
