"""Bundles, and ONNX Runtime on bound buffers."""
