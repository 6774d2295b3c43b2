"""The review queue: keep predictions behind their answers, and list, teach or dismiss them."""
