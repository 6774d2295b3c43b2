"""The shared frozen encoder: which one, where its weights come from, and the engines that run it."""
