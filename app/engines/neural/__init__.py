"""Speaker embeddings from ONNX networks, and the store that holds them."""
