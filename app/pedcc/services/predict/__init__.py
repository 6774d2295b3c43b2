"""Answering requests: the predictor, the loaded models, and the recogniser that needs no server."""
