"""One version as one ONNX file. The scoring in it is traced from the functions that the service runs."""
