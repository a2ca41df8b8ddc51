"""The local models: downloaded once, converted to 8-bit weights, and run without PyTorch."""

import os

# Both libraries report to their vendors by default. Only these, set before they are imported, stop all of that.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_IMPLICIT_TOKEN="1")
