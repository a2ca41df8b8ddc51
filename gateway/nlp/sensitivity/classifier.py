"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.secrets.classifier import BUCKETS as BUCKETS
from gateway.nlp.secrets.classifier import SECRET as SECRET
from gateway.nlp.secrets.classifier import SECRET_BY_LETTERS as SECRET_BY_LETTERS
from gateway.nlp.secrets.classifier import SECRET_IF_FLAGGED as SECRET_IF_FLAGGED
from gateway.nlp.secrets.classifier import SHORT as SHORT
from gateway.nlp.secrets.classifier import VERSION as VERSION
from gateway.nlp.secrets.classifier import WEIGHTS as WEIGHTS
from gateway.nlp.secrets.classifier import WINDOW as WINDOW
from gateway.nlp.secrets.classifier import WORTH_EMBEDDING as WORTH_EMBEDDING
from gateway.nlp.secrets.classifier import is_plainly_secret as is_plainly_secret
from gateway.nlp.secrets.classifier import is_secret as is_secret
from gateway.nlp.secrets.classifier import letters as letters
from gateway.nlp.secrets.classifier import vectors as vectors
