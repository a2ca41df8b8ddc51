"""Moved. This forwards the old names until their importers have changed."""

from gateway.access.privacy import may_see_message as may_see_message
