"""What flies: the pilot, its MAVLink link and the loop that runs them."""

import os

# Otherwise ONNX Runtime, once imported, stores a device id and reports its use to its maker, from a thread of its own.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
