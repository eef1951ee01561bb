"""The one inference path: a frozen backbone and small trained tops, on onnxruntime."""

import os

from huggingface_hub import constants

# onnxruntime reports usage to its maker unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# The hub's client calls home even to open a cached file. It may have read its variable already.
if os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1") == "1":
    constants.HF_HUB_DISABLE_TELEMETRY = True
