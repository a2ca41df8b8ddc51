"""Moved to gateway.base.agent_requests."""

from gateway.base.agent_requests import Event, Program, Step

__all__ = ["Event", "Program", "Step"]
