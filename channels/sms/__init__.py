"""Text messages: in by Twilio's webhook, and out in its response or by Twilio's REST API."""

from channels.sms.sending import SmsSender
from channels.sms.webhook import routes

__all__ = ["SmsSender", "routes"]
