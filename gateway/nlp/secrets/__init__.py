"""Moved. This forwards the old names until their importers have changed."""

from gateway.base.redaction import CONTEXT as CONTEXT
from gateway.base.redaction import CONTEXT_TAG as CONTEXT_TAG
from gateway.base.redaction import FORGOTTEN as FORGOTTEN
from gateway.base.redaction import REDACTED as REDACTED
from gateway.base.redaction import redact as redact
from gateway.nlp.secrets.rules import continues_a_secret as continues_a_secret
from gateway.nlp.secrets.rules import gives_a_secret as gives_a_secret
from gateway.nlp.secrets.rules import is_secrets_heading as is_secrets_heading
from gateway.nlp.secrets.rules import is_sensitive as is_sensitive
from gateway.nlp.secrets.rules import names_a_secret as names_a_secret
from gateway.nlp.secrets.rules import secret_words as secret_words
