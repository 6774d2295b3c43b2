"""The shared frozen encoder: which one, where its weights come from, and the runtimes that run it."""
