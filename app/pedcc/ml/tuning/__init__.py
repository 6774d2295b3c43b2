"""Train an encoder on a collection's own images: choose one, tune it, and compare it with the one that serves."""
