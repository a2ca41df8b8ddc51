"""Email: IMAP in, SMTP out, and only from the owner's authenticated address."""

from channels.email.channel import MailChannel

__all__ = ["MailChannel"]
