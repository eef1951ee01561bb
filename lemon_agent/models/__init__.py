"""The one inference path: a frozen backbone and small trained tops, on onnxruntime."""

import os

# onnxruntime reports usage to its maker unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
