"""What the product does, for the gateway and the workers alike."""
