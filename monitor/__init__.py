"""The Songpost daemon and its command. Nothing in this package imports torch."""

import os

# ONNX Runtime reports to its maker unless this is set before it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Work is spread over the cores a batch at a time; BLAS threads would only spin beside it.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Pydantic would search every installed package for plugins, and show them the settings.
os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
