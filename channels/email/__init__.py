"""The email channel. It accepts mail only from the members' authenticated addresses.

`inbox` fetches new mail by IMAP, `sender` and `authentication` check who sent it, `text` extracts what they typed,
`channel` passes that to `Gateway.receive`, and `smtp` sends the reply.
"""

from channels.email.channel import MailChannel

__all__ = ["MailChannel"]
