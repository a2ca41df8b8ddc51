"""The local models: converted once to small ONNX files, then loaded without PyTorch."""

import os

# ONNX Runtime reports to its vendor by default, and only this, set before it is imported, stops all of that.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
