"""Moved. This forwards the old names until their importers have changed."""

from gateway.base.inputs import ALWAYS_FINE_BYTES as ALWAYS_FINE_BYTES
from gateway.base.inputs import LIMITS as LIMITS
from gateway.base.inputs import MOST_BYTES as MOST_BYTES
from gateway.base.inputs import MOST_COMPRESSION as MOST_COMPRESSION
from gateway.base.inputs import MOST_RESULTS as MOST_RESULTS
from gateway.base.inputs import MOST_TAGS as MOST_TAGS
from gateway.base.inputs import clean as clean
from gateway.base.inputs import draft as draft
from gateway.base.inputs import fact_text as fact_text
from gateway.base.inputs import is_unpacked_safely as is_unpacked_safely
from gateway.base.inputs import label as label
from gateway.base.inputs import limit as limit
from gateway.base.inputs import message as message
from gateway.base.inputs import moment as moment
from gateway.base.inputs import past as past
from gateway.base.inputs import space as space
from gateway.base.inputs import tags as tags
from gateway.base.inputs import text as text
from gateway.base.inputs import tidy as tidy
from gateway.base.inputs import within_limit as within_limit
