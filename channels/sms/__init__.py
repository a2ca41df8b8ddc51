"""SMS and WhatsApp: in by Twilio's webhook or its message list, and out in the webhook's response or by REST."""

from channels.sms.channel import SmsChannel
from channels.sms.webhook import routes

__all__ = ["SmsChannel", "routes"]
