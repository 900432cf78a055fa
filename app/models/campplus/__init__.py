"""CAM++ (Wang and others, 2023), rebuilt from its checkpoint as a fast ONNX graph."""
