"""SMS and WhatsApp through Twilio.

A text arrives by the webhook in `channel` or by polling, and `receiving` passes it to `Gateway.receive`. A quick reply
goes back in the webhook's response. Any other reply waits in the outbox until `sending` sends it by REST.
"""

from channels.sms.channel import SmsChannel

__all__ = ["SmsChannel"]
