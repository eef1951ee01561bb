"""Trains the extractor, matcher and reviser, and exports them to ONNX."""
