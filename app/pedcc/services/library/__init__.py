"""The images that a collection was taught: see them, doubt them, relabel and remove them."""
