"""TRANSITION"""

from typing import Any

CloudSync = Any
