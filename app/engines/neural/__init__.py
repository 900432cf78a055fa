"""Speaker embeddings from ONNX networks."""
