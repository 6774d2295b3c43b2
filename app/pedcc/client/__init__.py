"""The Python client. It uses only the public API, and loads no torch."""
